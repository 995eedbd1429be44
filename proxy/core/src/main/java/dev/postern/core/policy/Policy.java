package dev.postern.core.policy;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.Location;
import java.time.Instant;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringTokenizer;
import org.jspecify.annotations.Nullable;

/** One loaded policy. It never changes, and any thread may ask it. */
public final class Policy {
  /** A client needs one override at most, and each costs a pass over the host's rules. */
  private static final int MAX_METHODS = 4;

  /** Longer than any method. To upper-case such a word can take quadratic time. */
  private static final int MAX_METHOD_CHARS = 64;

  private final String name;
  private final PolicySource source;
  private final @Nullable String contact;
  private final boolean auditOnly;
  private final Delegation delegation;
  private final List<Credential> credentials;
  private final Map<String, Location> credentialLocations;
  private final List<Rule> allowRules;
  private final List<DenyRule> denyRules;
  private final List<Expectation> tests;
  private final CredentialHosts credentialHosts;
  private final HostIndex<Rule> allow;
  private final HostIndex<DenyRule> deny;

  /** By the identity of a client's list, and gone with it. */
  private final Cache<List<String>, HostIndex<Rule>> added =
      Caffeine.newBuilder().weakKeys().executor(Runnable::run).build();

  Policy(
      String name,
      PolicySource source,
      @Nullable String contact,
      boolean auditOnly,
      Delegation delegation,
      Collection<Credential> credentials,
      Map<String, Location> credentialLocations,
      List<Rule> allow,
      List<DenyRule> deny,
      List<Expectation> tests) {
    this.name = name;
    this.credentialLocations = Map.copyOf(credentialLocations);
    this.tests = List.copyOf(tests);
    this.source = source;
    this.delegation = delegation;
    this.contact = contact;
    this.auditOnly = auditOnly;
    this.credentials = List.copyOf(credentials);
    this.allowRules = List.copyOf(allow);
    this.denyRules = List.copyOf(deny);
    this.credentialHosts = new CredentialHosts(allow);
    this.allow = new HostIndex<>(allow, Rule::selector, Policy::dependsOnRoute);
    this.deny = new HostIndex<>(deny, DenyRule::selector, Policy::dependsOnRoute);
  }

  public String name() {
    return name;
  }

  /** The SHA-256 of its file, in hexadecimal. */
  public String hash() {
    return source.hash();
  }

  public List<Rule> allowRules() {
    return allowRules;
  }

  public List<DenyRule> denyRules() {
    return denyRules;
  }

  /** Where each credential is declared, by its name. */
  public Map<String, Location> credentialLocations() {
    return credentialLocations;
  }

  public List<Expectation> tests() {
    return tests;
  }

  /** The allow rules that name the host, on any port, in the order written. */
  public List<Rule> allowRulesFor(Host host) {
    return allow.find(host);
  }

  public List<DenyRule> denyRulesFor(Host host) {
    return deny.find(host);
  }

  public boolean isAuditOnly() {
    return auditOnly;
  }

  public PolicySource source() {
    return source;
  }

  public boolean isOpenTo(String namespace) {
    return delegation.isOpenTo(namespace);
  }

  /** Whether a template may add this host. */
  public boolean delegates(HostPattern host) {
    return delegation.covers(host);
  }

  Delegation delegation() {
    return delegation;
  }

  /** What a template may add, in words. */
  public String delegated() {
    return delegation.describe();
  }

  public @Nullable String contact() {
    return contact;
  }

  public Collection<Credential> credentials() {
    return credentials;
  }

  public CredentialHosts credentialHosts() {
    return credentialHosts;
  }

  /** For a request that passes under this rule, or in audit mode under none. */
  public @Nullable ForeignGuard foreignGuard(@Nullable Rule rule, Authority target) {
    return ForeignGuard.of(rule, target.port(), credentialHosts.on(target.host()));
  }

  /** Deny rules first, then the first allow rule that matches. Reads no clock, file or socket. */
  public Decision decide(Request request, Instant now) {
    return decide(request, now, List.of());
  }

  /** With a template's own hosts, which count only for a host that the policy does not name. */
  public Decision decide(Request request, Instant now, List<String> extraHosts) {
    Host host = request.authority().host();
    List<DenyRule> denials = deny.candidates(host, request.path());
    List<Rule> rules = allow.candidates(host, request.path());
    if (rules.isEmpty() && denials.isEmpty() && !extraHosts.isEmpty()) {
      rules =
          added
              .get(extraHosts, hosts -> new HostIndex<>(delegation.rulesFor(hosts), Rule::selector))
              .find(host);
    }
    return decideAmong(rules, denials, request, now);
  }

  /** The answer is the same for all of the host's rules as for {@link HostIndex#candidates}. */
  Decision decideAmong(List<Rule> rules, List<DenyRule> denials, Request request, Instant now) {
    Set<String> methods = methods(request);
    if (methods.size() > MAX_METHODS) {
      return refuse(Reason.BAD_REQUEST, request, "too many method overrides.");
    }
    if (has(methods, "CONNECT")) {
      return refuse(Reason.METHOD_NOT_ALLOWED, request, "a CONNECT inside a tunnel is refused.");
    }
    for (DenyRule rule : denials) {
      if (denies(rule.selector(), request, methods)) {
        return Refusals.denied(request, rule);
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
      return Refusals.lookalike(avoided, request);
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
        return escapes ? new Decision.Deny(refusal) : notAllowed(refusal);
      }
    }
    return underRule(rule, request, methods, now);
  }

  /**
   * The rule that lets a connection pass unread: the first for its host and port, if it says so.
   */
  public @Nullable Rule tunnelTo(Authority target, Instant now) {
    for (DenyRule rule : deny.representatives(target.host())) {
      if (rule.selector().deniesPort(target.port())) {
        return null;
      }
    }
    for (Rule rule : allow.representatives(target.host())) {
      if (rule.selector().allowsPort(target.port())) {
        return rule.tunnel() && !rule.bounds().hasExpired(now) ? rule : null;
      }
    }
    return null;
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
          && denies(earlier.selector(), request, methods)) {
        return earlier;
      }
    }
    return null;
  }

  /** What a matching rule may still refuse. None of it falls through to a later rule. */
  private static Decision underRule(Rule rule, Request request, Set<String> methods, Instant now) {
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
    if (rule.credential() != null && (has(methods, "TRACE") || has(methods, "TRACK"))) {
      return Refusals.despite(
          rule,
          Reason.METHOD_NOT_ALLOWED,
          request,
          "attaches a credential, which TRACE would echo.");
    }
    return new Decision.Allow(rule);
  }

  /** The request's method, then each that an override header asks for. */
  private static Set<String> methods(Request request) {
    if (request.overrideMethods().isEmpty()) {
      return Set.of(request.method());
    }
    Set<String> methods = new LinkedHashSet<>();
    methods.add(request.method());
    for (String value : request.overrideMethods()) {
      StringTokenizer words = new StringTokenizer(value, ", \t");
      while (words.hasMoreTokens() && methods.size() <= MAX_METHODS) {
        String word = words.nextToken();
        methods.add(word.length() > MAX_METHOD_CHARS ? word : word.toUpperCase(Locale.ROOT));
      }
    }
    return methods;
  }

  private static boolean has(Set<String> methods, String wanted) {
    for (String method : methods) {
      if (method.equalsIgnoreCase(wanted)) {
        return true;
      }
    }
    return false;
  }

  private static boolean denies(Selector selector, Request request, Set<String> methods) {
    if (selector.deniesPort(request.authority().port())) {
      for (String method : methods) {
        if (selector.deniesMethod(method)) {
          return selector.deniesPath(request.path());
        }
      }
    }
    return false;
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

  private static @Nullable Rule firstMatch(List<Rule> rules, Request request, String method) {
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
    return auditOnly ? new Decision.WouldDeny(refusal) : new Decision.Deny(refusal);
  }

  private static Decision refuse(Reason reason, Request request, String why) {
    return new Decision.Deny(Refusals.of(reason, request, why));
  }
}
