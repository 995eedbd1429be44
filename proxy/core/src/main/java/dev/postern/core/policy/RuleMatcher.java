package dev.postern.core.policy;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.net.Scheme;
import dev.postern.core.policy.Decision.Effect;
import dev.postern.core.policy.Decision.Keys;
import dev.postern.core.policy.Decision.PolicyVersion;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the rule for a request: deny rules first, then the first allow rule that matches. */
final class RuleMatcher {
  private final PolicyVersion version;
  private final boolean auditOnly;
  private final Delegation delegation;
  private final JoinedIndex<Rule> allow;
  private final JoinedIndex<DenyRule> deny;

  /** The rules for a template's hosts, by the identity of the client's list and gone with it. */
  private final Cache<List<String>, HostIndex<Rule>> added =
      Caffeine.newBuilder().weakKeys().executor(Runnable::run).build();

  RuleMatcher(
      PolicyVersion version,
      boolean auditOnly,
      Delegation delegation,
      List<Rule> allow,
      List<DenyRule> deny) {
    this(
        version,
        auditOnly,
        delegation,
        new JoinedIndex<>(
            List.of(new HostIndex<>(allow, Rule::selector, RuleMatcher::dependsOnRoute))),
        new JoinedIndex<>(
            List.of(new HostIndex<>(deny, DenyRule::selector, RuleMatcher::dependsOnRoute))));
  }

  private RuleMatcher(
      PolicyVersion version,
      boolean auditOnly,
      Delegation delegation,
      JoinedIndex<Rule> allow,
      JoinedIndex<DenyRule> deny) {
    this.version = version;
    this.auditOnly = auditOnly;
    this.delegation = delegation;
    this.allow = allow;
    this.deny = deny;
  }

  /** The mode and the delegation are those of the first. */
  static RuleMatcher joined(
      PolicyVersion version, List<RuleMatcher> allowing, List<RuleMatcher> denying) {
    return new RuleMatcher(
        version,
        allowing.get(0).auditOnly,
        allowing.get(0).delegation,
        JoinedIndex.of(allowing.stream().map(part -> part.allow).toList()),
        JoinedIndex.of(denying.stream().map(part -> part.deny).toList()));
  }

  List<Rule> allowRules() {
    return allow.rules();
  }

  List<DenyRule> denyRules() {
    return deny.rules();
  }

  List<Rule> allowRulesFor(Host host) {
    return allow.find(host);
  }

  List<DenyRule> denyRulesFor(Host host) {
    return deny.find(host);
  }

  Decision match(RequestFacts facts, Instant now) {
    return match(facts.request(), facts, now);
  }

  private Decision match(Request request, RequestFacts facts, Instant now) {
    Host host = request.authority().host();
    if (request.path().hasDotSegments()
        && DotSegmentCheck.isTooCostly(allow.find(host), deny.find(host), request.path())) {
      return refuseDotSegments(request, "this host has too many rules to check one against");
    }
    List<DenyRule> denials = deny.candidates(host, request.path());
    List<Rule> rules =
        orTemplates(allow.candidates(host, request.path()), denials, host, facts.extraHosts());
    if (facts.grant() != null) {
      rules = Stream.concat(rules.stream(), Stream.of(facts.grant())).toList();
    }
    return matchAmong(rules, denials, request, now);
  }

  /**
   * Tries each method that could get another answer: those that the candidate rules name, and one
   * that stands for all the rest. No framework turns a form into a TRACE or a CONNECT.
   */
  boolean methodMatters(RequestFacts facts, Instant now) {
    Request request = facts.request();
    Host host = request.authority().host();
    Set<String> methods = new LinkedHashSet<>(List.of("UNNAMED"));
    allow
        .candidates(host, request.path())
        .forEach(rule -> methods.addAll(rule.selector().methods()));
    deny.candidates(host, request.path())
        .forEach(rule -> methods.addAll(rule.selector().methods()));
    Effect plain = match(facts, now).effect();
    for (String method : methods) {
      if (match(request.overriddenBy(List.of(method)), facts, now).effect() != plain) {
        return true;
      }
    }
    return false;
  }

  /**
   * Only what holds for every method and path can decide a connection. The first rule for the port
   * makes it a tunnel, unless a deny rule could need to see its requests.
   */
  Decision matchConnection(Authority target, List<String> extraHosts, Instant now) {
    List<DenyRule> denials = deny.representatives(target.host());
    boolean mustRead = false;
    for (DenyRule rule : denials) {
      if (rule.selector().deniesPort(target.port())) {
        if (rule.selector().isWholeHost()) {
          return denied(rule, Refusals.denied(target, rule));
        }
        mustRead = true;
      }
    }
    Host host = target.host();
    List<Rule> rules = orTemplates(allow.representatives(host), denials, host, extraHosts);
    for (Rule rule : rules) {
      if (rule.selector().allowsPort(target.port())) {
        boolean settles = rule.selector().isWholeHost() && !(rule.tunnel() && mustRead);
        Decision matched = Decision.allow(version, settles ? rule : null);
        return settles && rule.bounds().hasExpired(now)
            ? matched.denied(Refusals.expired(target, rule))
            : matched;
      }
    }
    return notAllowed(Refusals.noRule(target, rules));
  }

  /** A template's own hosts count only for a host that the policy does not name. */
  private List<Rule> orTemplates(
      List<Rule> rules, List<DenyRule> denials, Host host, List<String> extraHosts) {
    return rules.isEmpty() && denials.isEmpty() && !extraHosts.isEmpty()
        ? added
            .get(extraHosts, hosts -> new HostIndex<>(delegation.rulesFor(hosts), Rule::selector))
            .find(host)
        : rules;
  }

  /** The answer is the same for all of the host's rules as for {@link HostIndex#candidates}. */
  Decision matchAmong(List<Rule> rules, List<DenyRule> denials, Request request, Instant now) {
    Set<String> methods = Methods.of(request);
    if (methods.size() > Methods.MAX_METHODS) {
      return refuse(Reason.BAD_REQUEST, request, "too many method overrides.");
    }
    if (Methods.has(methods, "CONNECT")) {
      return refuse(Reason.METHOD_NOT_ALLOWED, request, "a CONNECT inside a tunnel is refused.");
    }
    String inDoubt = DotSegmentCheck.ruleInDoubt(rules, denials, request, methods);
    if (inDoubt != null) {
      return refuseDotSegments(
          request,
          "whether rule \"" + inDoubt + "\" applies may depend on how the server reads it");
    }
    for (DenyRule rule : denials) {
      if (rule.selector().denies(request, methods)) {
        return denied(rule, Refusals.denied(request, rule));
      }
    }
    if (request.rerouted() && routeMatters(request.authority().port(), rules, denials)) {
      return refuse(
          Reason.PATH_NOT_ALLOWED,
          request,
          "X-Original-URL, X-Rewrite-URL and X-Forwarded-Host are refused on this host.");
    }
    Rule rule = firstMatch(rules, request, request.method());
    // With no rule, only audit mode lets the request through.
    Rule avoided =
        rule != null || auditOnly ? avoidedBounds(rules, rule, request, methods, now) : null;
    if (avoided != null) {
      return Decision.allow(version, avoided).denied(Refusals.lookalike(avoided, request));
    }
    if (rule == null) {
      return notAllowed(Refusals.noRule(request, request.method(), rules));
    }
    for (String method : methods) {
      if (!rule.selector().allowsMethod(method)
          && !grantsAsMuch(firstMatch(rules, request, method), rule)) {
        Refused refusal = Refusals.noRule(request, method, List.of(rule));
        // Audit mode would let it through under no rule, and so past what holds in both modes.
        boolean escapes =
            rule.foreign() == Foreign.DENY
                || avoidedBounds(rules, null, request, methods, now) != null;
        return escapes ? Decision.deny(version, refusal) : notAllowed(refusal);
      }
    }
    Refused despite = refusalBy(rule, request, methods, now);
    Decision matched = Decision.allow(version, rule);
    return despite == null ? matched : matched.denied(despite);
  }

  private Decision refuseDotSegments(Request request, String why) {
    return refuse(
        Reason.BAD_REQUEST,
        request,
        "the path holds a dot segment (. or ..), and " + why + ". Send the resolved path.");
  }

  /**
   * An earlier rule whose bounds this request slips past, though the origin may read it as one of
   * that rule's. Bounds restrict, so they match as widely as a deny rule does.
   */
  private static @Nullable Rule avoidedBounds(
      List<Rule> rules, @Nullable Rule applied, Request request, Set<String> methods, Instant now) {
    for (Rule earlier : rules) {
      if (earlier.equals(applied)) {
        break;
      }
      if (earlier.bounds().mayRefuse(methods, request.path(), now)
          && !earlier.sharesBoundsWith(applied)
          && earlier.selector().allowsPort(request.authority().port())
          && earlier.selector().denies(request, methods)) {
        return earlier;
      }
    }
    return null;
  }

  /** What a matching rule may still refuse. None of it falls through to a later rule. */
  private static @Nullable Refused refusalBy(
      Rule rule, Request request, Set<String> methods, Instant now) {
    if (rule.bounds().hasExpired(now)) {
      return Refusals.despite(
          rule, Reason.RULE_EXPIRED, request, "was good through " + rule.bounds().expires() + ".");
    }
    GitAccess git = rule.bounds().git();
    if (git != null && methods.stream().anyMatch(method -> git.refuses(method, request.path()))) {
      return Refusals.despite(
          rule,
          Reason.GIT_REF_NOT_ALLOWED,
          request,
          git.describe() + ", and no other way of writing.");
    }
    if (rule.credential() != null && request.scheme() != Scheme.HTTPS) {
      return Refusals.despite(
          rule,
          Reason.CLEARTEXT_CREDENTIAL,
          request,
          "attaches a credential, which goes only over https.");
    }
    if (rule.credential() != null
        && (Methods.has(methods, "TRACE") || Methods.has(methods, "TRACK"))) {
      return Refusals.despite(
          rule,
          Reason.METHOD_NOT_ALLOWED,
          request,
          "attaches a credential, which TRACE would echo.");
    }
    return null;
  }

  private static boolean routeMatters(int port, List<Rule> rules, List<DenyRule> denials) {
    for (Rule rule : rules) {
      if (rule.selector().allowsPort(port) && dependsOnRoute(rule)) {
        return true;
      }
    }
    for (DenyRule rule : denials) {
      if (rule.selector().deniesPort(port) && dependsOnRoute(rule)) {
        return true;
      }
    }
    return false;
  }

  private static boolean dependsOnRoute(Rule rule) {
    return rule.credential() != null || !rule.selector().paths().isEmpty();
  }

  private static boolean dependsOnRoute(DenyRule rule) {
    return !rule.selector().paths().isEmpty();
  }

  static @Nullable Rule firstMatch(List<Rule> rules, Request request, String method) {
    for (Rule rule : rules) {
      Selector selector = rule.selector();
      if (selector.allowsPort(request.authority().port())
          && selector.allowsMethod(method)
          && selector.allowsPath(request.path())) {
        return rule;
      }
    }
    return null;
  }

  /**
   * An override must not get more than its own rule would give it, nor escape that rule's bounds.
   */
  private static boolean grantsAsMuch(@Nullable Rule own, Rule applied) {
    return own != null
        && (applied.credential() == null || Objects.equals(applied.credential(), own.credential()))
        && (own.bounds().equals(Bounds.NONE) || own.bounds().equals(applied.bounds()))
        && own.privateRanges().containsAll(applied.privateRanges());
  }

  private Decision notAllowed(Refused refusal) {
    return new Decision(
        version,
        auditOnly ? Effect.WOULD_DENY : Effect.DENY,
        null,
        null,
        refusal,
        Keys.NONE,
        false);
  }

  private Decision denied(DenyRule rule, Refused refusal) {
    return new Decision(version, Effect.DENY, null, rule, refusal, Keys.NONE, false);
  }

  private Decision refuse(Reason reason, Request request, String why) {
    return Decision.deny(version, Refusals.of(reason, request, why));
  }
}
