package dev.postern.tools.audit.report;

import dev.postern.tools.audit.review.Entry;
import dev.postern.tools.policy.advice.RuleDraft;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a request asked for, as shown.
 *
 * @param exact whether that is also what the log says, so that a rule may be drafted from it
 */
record Target(String method, String scheme, String host, int port, String path, boolean exact) {
  static Target of(Entry entry) {
    String method = Text.of(entry.method());
    String scheme = Text.of(entry.scheme());
    String host = Text.of(entry.host());
    String path = Text.of(entry.path());
    boolean exact =
        method.equals(entry.method())
            && host.equals(entry.host())
            && (entry.path() == null || path.equals(entry.path()));
    return new Target(
        method, scheme, host, Objects.requireNonNullElse(entry.port(), 0), path, exact);
  }

  /** The host, with its scheme and port unless they are the usual HTTPS ones. */
  String site() {
    if (host.isEmpty()) {
      return "(no host)";
    }
    boolean https = scheme.isEmpty() || scheme.equals("https");
    boolean usualPort = port == 0 || port == (https ? 443 : 80);
    return (https ? "" : scheme + "://") + host + (usualPort ? "" : ":" + port);
  }

  @Nullable String rule() {
    return exact
        ? RuleDraft.yamlFor(
            null,
            method,
            scheme.isEmpty() ? null : scheme,
            host,
            port,
            path.isEmpty() ? null : path)
        : null;
  }

  @Override
  public String toString() {
    return (method + " " + path).strip();
  }
}
