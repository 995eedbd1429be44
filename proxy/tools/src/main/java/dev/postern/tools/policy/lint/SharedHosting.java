package dev.postern.tools.policy.lint;

import com.google.common.net.InternetDomainName;
import dev.postern.core.net.Host;
import java.util.Set;

/** Knows the names below which unrelated owners have hosts. */
public final class SharedHosting {
  /**
   * The Public Suffix List has these only at a deeper level, as with a cloud's regions, or not at
   * all. Anyone can get a name below each.
   */
  private static final Set<String> UNLISTED =
      Set.of(
          "aliyuncs.com",
          "amazonaws.com",
          "amazonaws.com.cn",
          "atlassian.net",
          "azure.com",
          "azurecr.io",
          "backblazeb2.com",
          "cloudflarestorage.com",
          "core.windows.net",
          "digitaloceanspaces.com",
          "github.dev",
          "glitch.me",
          "googleusercontent.com",
          "jfrog.io",
          "linodeobjects.com",
          "loca.lt",
          "m.pipedream.net",
          "modal.run",
          "nip.io",
          "okta.com",
          "pipedream.net",
          "r2.cloudflarestorage.com",
          "sharepoint.com",
          "slack.com",
          "sslip.io",
          "storage.googleapis.com",
          "substack.com",
          "tumblr.com",
          "wasabisys.com",
          "windows.net",
          "wordpress.com",
          "zendesk.com");

  /** Every level below these is a service or a region, until a customer's own label. */
  private static final Set<String> REGIONAL =
      Set.of("amazonaws.com", "amazonaws.com.cn", "core.windows.net", "digitaloceanspaces.com");

  private SharedHosting() {}

  /** Whether a wildcard below this name would span owners. */
  public static boolean isShared(Host host) {
    if (host.address() != null) {
      return false;
    }
    String name = host.name();
    int dot = name.indexOf('.');
    return dot < 0
        || UNLISTED.contains(name)
        || REGIONAL.contains(name.substring(dot + 1))
        || isPublicSuffix(name)
        // The list's own wildcards, such as *.ck, name the level below.
        || isPublicSuffix("any-name." + name);
  }

  private static boolean isPublicSuffix(String name) {
    return InternetDomainName.isValid(name) && InternetDomainName.from(name).isPublicSuffix();
  }
}
