package dev.postern.tools.policy.advice;

import static java.util.stream.Collectors.joining;

import dev.postern.core.net.AddressClass;
import dev.postern.core.net.Cidr;
import dev.postern.core.net.Host;
import dev.postern.core.net.PathPattern;
import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Drafts;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.Request;
import dev.postern.core.policy.RequestFacts;
import dev.postern.core.policy.Rule;
import dev.postern.core.refusal.Misconfigured;
import java.net.InetAddress;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Spells what a sandbox sent as the parts of a rule, so that it can mean nothing but itself. */
public final class RuleDraft {
  private static final Pattern METHOD = Pattern.compile("[A-Z][A-Z0-9_-]{0,31}");
  private static final Pattern BARE =
      Pattern.compile("GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|/[\\w/.*~-]*");
  private static final Set<String> LOCAL_NAMES =
      Set.of("localhost", "metadata", "metadata.goog", "instance-data");

  /** Finds how the first entry of {@code allow} is indented, if the list has no brackets. */
  private static final Pattern ALLOW =
      Pattern.compile("(?m)^allow:[ \\t]*+(?:(?:#.*+)?\\R(?<indent> *+))++-");

  private RuleDraft() {}

  /**
   * One flow-style rule, in printable ASCII, that allows this method and path and no other. Null if
   * there is none, or if the host is private.
   *
   * @param policy that the rule is for; null only where none of its rules names the host
   */
  public static @Nullable String yamlFor(
      @Nullable Policy policy,
      @Nullable String method,
      @Nullable String scheme,
      @Nullable String host,
      @Nullable Integer port,
      @Nullable String path) {
    Request request = Requests.of(method, scheme, host, port, path);
    if (request == null || isPrivate(request.authority().host())) {
      return null;
    }
    String pattern = PathPattern.literal(request.path().escaped());
    Rule rule = pattern == null ? null : proven(request, pattern);
    if (rule != null && policy != null) {
      rule = Drafts.fitted(rule, policy, request, Instant.now());
    }
    if (rule == null || pattern == null) {
      return null;
    }
    Credential credential = rule.credential();
    return "{"
        + selector(request, pattern)
        + (credential == null ? "" : ", credential: " + scalar(credential.name()))
        + (rule.privateRanges().isEmpty() ? "" : ", private: " + ranges(rule.privateRanges()))
        + "}";
  }

  /** The rules as lines for the end of this policy's {@code allow}, in the style that it has. */
  public static List<String> pasteable(List<String> rules, Policy policy) {
    String text = policy.source().text();
    if (Pattern.compile("(?m)^allow:\\s*+\\[").matcher(text).find()) {
      return rules.stream().map(rule -> "  " + rule + ",").toList();
    }
    Matcher allow = ALLOW.matcher(text);
    String indent = allow.find() ? allow.group("indent") : "  ";
    return rules.stream().map(rule -> indent + "- " + rule).toList();
  }

  /** The rule for this pattern, if the loader takes it and it then allows the request. */
  static @Nullable Rule proven(Request request, String pattern) {
    if (!isMethod(request.method())) {
      return null;
    }
    try {
      Policy draft = Drafts.load("version: 1\nallow:\n  - {" + selector(request, pattern) + "}\n");
      return Authorizer.authorize(draft, RequestFacts.of(request), Instant.EPOCH).granted();
    } catch (Misconfigured refused) {
      return null;
    }
  }

  /** The port is always written, since a bare host would open both 443 and 80. */
  private static String selector(Request request, String pattern) {
    return "host: %s, methods: [%s], paths: [%s]"
        .formatted(
            scalar(request.authority().toString()), scalar(request.method()), scalar(pattern));
  }

  private static String ranges(List<Cidr> ranges) {
    return list(ranges.stream().map(Cidr::toString).toList());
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

  static String list(Collection<String> items) {
    return items.stream().map(RuleDraft::scalar).collect(joining(", ", "[", "]"));
  }

  /** Takes printable ASCII. */
  static String scalar(String text) {
    return BARE.matcher(text).matches()
        ? text
        : '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }
}
