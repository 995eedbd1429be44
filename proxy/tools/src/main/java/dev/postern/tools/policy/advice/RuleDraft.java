package dev.postern.tools.policy.advice;

import static java.util.stream.Collectors.joining;

import dev.postern.core.net.AddressClass;
import dev.postern.core.net.Host;
import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.Drafts;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.Request;
import dev.postern.core.policy.RequestFacts;
import dev.postern.core.refusal.Misconfigured;
import java.net.InetAddress;
import java.time.Instant;
import java.util.Collection;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Spells what a sandbox sent as the parts of a rule, so that it can mean nothing but itself. */
public final class RuleDraft {
  private static final Pattern METHOD = Pattern.compile("[A-Z][A-Z0-9_-]{0,31}");
  private static final Pattern BARE =
      Pattern.compile("GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|/[\\w/.*~-]*");
  private static final Set<String> LOCAL_NAMES =
      Set.of("localhost", "metadata", "metadata.goog", "instance-data");

  private RuleDraft() {}

  /**
   * One flow-style rule, in printable ASCII, that allows this method and path and no other. Null if
   * there is none, or if the host is private.
   */
  public static @Nullable String yamlFor(
      @Nullable String method,
      @Nullable String scheme,
      @Nullable String host,
      @Nullable Integer port,
      @Nullable String path) {
    Request request = Requests.of(method, scheme, host, port, path);
    if (request == null || isPrivate(request.authority().host())) {
      return null;
    }
    String pattern = literal(request.path().escaped());
    return pattern == null || !isMethod(request.method()) ? null : proven(request, pattern);
  }

  /** The rule for this pattern, if the loader takes it and it then allows the request. */
  static @Nullable String proven(Request request, String pattern) {
    // The port is always written, since a bare host would open both 443 and 80.
    String rule =
        "{host: %s, methods: [%s], paths: [%s]}"
            .formatted(
                scalar(request.authority().toString()), scalar(request.method()), scalar(pattern));
    try {
      return allows(Drafts.load("version: 1\nallow:\n  - " + rule + "\n"), request) ? rule : null;
    } catch (Misconfigured refused) {
      return null;
    }
  }

  static boolean isPrivate(Host host) {
    InetAddress address = host.address();
    if (address != null) {
      return AddressClass.of(address) != AddressClass.PUBLIC;
    }
    String name = host.name();
    return LOCAL_NAMES.contains(name) || name.endsWith(".localhost") || name.endsWith(".internal");
  }

  static boolean isMethod(String method) {
    return METHOD.matcher(method).matches();
  }

  /** The pattern for one parsed path. Null if it has none: patterns cannot escape a star. */
  static @Nullable String literal(String path) {
    if (path.contains("//")) {
      return null;
    }
    StringBuilder pattern = new StringBuilder(path.length());
    for (int i = 0; i < path.length(); i++) {
      char c = path.charAt(i);
      if (c == '*' || c == '{' || c == '}') {
        return null;
      } else if (c > '~') {
        pattern.append("%%%02X".formatted((int) c));
      } else {
        pattern.append(c);
      }
    }
    return pattern.toString();
  }

  static String list(Collection<String> items) {
    return items.stream().map(RuleDraft::scalar).collect(joining(", ", "[", "]"));
  }

  /** Takes printable ASCII. */
  static String scalar(String text) {
    return BARE.matcher(text).matches()
        ? text
        : '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }

  /** For drafts, which have no date. */
  static boolean allows(Policy draft, Request request) {
    return Authorizer.authorize(draft, RequestFacts.of(request), Instant.EPOCH).granted() != null;
  }
}
