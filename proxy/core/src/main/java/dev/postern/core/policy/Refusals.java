package dev.postern.core.policy;

import dev.postern.core.net.Authority;
import dev.postern.core.net.RequestPath;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.util.List;
import java.util.StringJoiner;

/** What a sandbox is told when the policy refuses it: the request, then the nearest rule. */
final class Refusals {
  private static final int MAX_ECHO = 200;
  private static final int MAX_PATHS = 8;

  private Refusals() {}

  /** Why none of the host's rules allows the request under {@code method}. */
  static Refused noRule(Request request, String method, List<Rule> hostRules) {
    Rule onPort = null;
    for (Rule rule : hostRules) {
      Selector selector = rule.selector();
      if (!selector.allowsPort(request.authority().port())) {
        continue;
      }
      if (selector.allowsPath(request.path())) {
        String override =
            method.equals(request.method())
                ? ""
                : ", and a method override asks for " + printable(method);
        return of(
            Reason.METHOD_NOT_ALLOWED,
            request,
            named(rule) + " allows " + String.join(", ", selector.methods()) + override + ".");
      }
      if (onPort == null
          || (!onPort.selector().allowsMethod(method) && selector.allowsMethod(method))) {
        onPort = rule;
      }
    }
    if (onPort != null) {
      return of(Reason.PATH_NOT_ALLOWED, request, named(onPort) + " allows " + paths(onPort) + ".");
    }
    return of(Reason.HOST_NOT_ALLOWED, request, noHost(request.authority(), hostRules));
  }

  static Refused noRule(Authority target, List<Rule> hostRules) {
    return of(Reason.HOST_NOT_ALLOWED, target, noHost(target, hostRules));
  }

  static Refused denied(Request request, DenyRule rule) {
    return of(Reason.DENIED_BY_RULE, request, deniedBy(rule));
  }

  static Refused denied(Authority target, DenyRule rule) {
    return of(Reason.DENIED_BY_RULE, target, deniedBy(rule));
  }

  static Refused expired(Authority target, Rule rule) {
    String why = named(rule) + " was good through " + rule.bounds().expires() + ".";
    return of(Reason.RULE_EXPIRED, target, why);
  }

  /** The rule matches, but cannot serve this request. */
  static Refused despite(Rule rule, Reason reason, Request request, String why) {
    return of(reason, request, named(rule) + " " + why);
  }

  /** The origin may read the request as one that the rule limits. */
  static Refused lookalike(Rule rule, Request request) {
    Selector selector = rule.selector();
    return selector.allowsPath(request.path())
        ? despite(
            rule,
            Reason.METHOD_NOT_ALLOWED,
            request,
            "limits "
                + String.join(", ", selector.methods())
                + ". Send that method in capitals, with no override.")
        : despite(
            rule,
            Reason.PATH_NOT_ALLOWED,
            request,
            "limits " + paths(rule) + ". " + spellingAdvice(selector, request.path()));
  }

  private static String spellingAdvice(Selector selector, RequestPath path) {
    return selector.pathsNear(path).stream().anyMatch(pattern -> pattern.matchesAsSent(path))
        ? "Servers differ on this path's escapes, so the rule must write them out, as in *%2F*."
        : "Spell the path exactly as that rule does.";
  }

  static Refused of(Reason reason, Request request, String why) {
    return new Refused(
        reason, printable(request.method()) + " " + printable(request.path().raw()) + ": " + why);
  }

  private static Refused of(Reason reason, Authority target, String why) {
    return new Refused(reason, "CONNECT " + target + ": " + why);
  }

  private static String noHost(Authority target, List<Rule> hostRules) {
    String port = hostRules.isEmpty() ? "" : " on port " + target.port();
    return "no rule allows " + target.host() + port + ".";
  }

  private static String deniedBy(DenyRule rule) {
    String reason = rule.reason() == null ? "" : " " + rule.reason();
    return "denied by rule \"" + rule.name() + "\"." + reason;
  }

  private static String named(Rule rule) {
    return "rule \"" + rule.name() + "\"";
  }

  private static String paths(Rule rule) {
    List<?> paths = rule.selector().paths();
    StringJoiner text = new StringJoiner(", ", "", paths.size() > MAX_PATHS ? " and more" : "");
    paths.stream().limit(MAX_PATHS).forEach(path -> text.add(path.toString()));
    return text.toString();
  }

  private static String printable(String sent) {
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < Math.min(sent.length(), MAX_ECHO); i++) {
      char c = sent.charAt(i);
      text.append(c >= ' ' && c < 0x7f ? c : '?');
    }
    return sent.length() > MAX_ECHO ? text + "..." : text.toString();
  }
}
