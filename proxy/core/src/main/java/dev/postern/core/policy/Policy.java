package dev.postern.core.policy;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.net.RequestPath;
import dev.postern.core.net.Sha256;
import dev.postern.core.policy.Decision.PolicyVersion;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.Location;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One file's policy, or that joined to the policies that it extends. It never changes, and any
 * thread may ask it.
 */
public final class Policy {
  private final PolicySource source;
  private final List<Inheritance.Parent> parents;
  private final List<Policy> parts;
  private final boolean auditOnly;
  private final Delegation delegation;
  private final List<Credential> credentials;
  private final Map<String, Location> credentialLocations;
  private final List<Selector> dispensable;
  private final List<Expectation> tests;
  private final CredentialHosts credentialHosts;
  private final PolicyVersion version;
  private final RuleMatcher rules;

  Policy(
      String name,
      PolicySource source,
      List<Inheritance.Parent> parents,
      @Nullable String contact,
      boolean auditOnly,
      Delegation delegation,
      Collection<Credential> credentials,
      Map<String, Location> credentialLocations,
      List<Rule> allow,
      List<DenyRule> deny,
      List<Selector> dispensable,
      List<Expectation> tests) {
    this.credentialLocations = Map.copyOf(credentialLocations);
    this.tests = List.copyOf(tests);
    this.source = source;
    this.delegation = delegation;
    this.auditOnly = auditOnly;
    this.credentials = List.copyOf(credentials);
    this.parents = parents;
    this.parts = List.of(this);
    this.dispensable = List.copyOf(dispensable);
    this.credentialHosts = new CredentialHosts(allow);
    this.version = new PolicyVersion(name, source.hash(), contact);
    this.rules = new RuleMatcher(version, auditOnly, delegation, allow, deny);
  }

  /**
   * The first of {@code allowing}, with the rules of all. They keep their own indexes, so a policy
   * that a thousand others extend is in memory once.
   *
   * @param parts those, and the ones that give only their denies
   */
  Policy(List<Policy> allowing, List<Policy> parts) {
    Policy own = allowing.get(0);
    this.parts = parts;
    source = own.source;
    parents = own.parents;
    auditOnly = own.auditOnly;
    delegation = own.delegation;
    credentialLocations = own.credentialLocations;
    tests = own.tests;
    credentials = allowing.stream().flatMap(part -> part.credentials.stream()).toList();
    dispensable = allowing.stream().flatMap(part -> part.dispensable.stream()).toList();
    credentialHosts =
        new CredentialHosts(
            allowing.stream().flatMap(part -> part.credentialHosts.all().stream()).toList());
    String hashes = parts.stream().map(part -> part.hash() + "\n").collect(Collectors.joining());
    String contact =
        parts.stream()
            .map(part -> part.version.contact())
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(null);
    version = new PolicyVersion(own.name(), Sha256.hex(hashes.getBytes(US_ASCII)), contact);
    rules =
        RuleMatcher.joined(
            version,
            allowing.stream().map(Policy::rules).toList(),
            parts.stream().map(Policy::rules).toList());
  }

  /** Each file's own policy that went into this one. The first is this one's. */
  public List<Policy> parts() {
    return parts;
  }

  List<Inheritance.Parent> parents() {
    return parents;
  }

  Stream<String> parentNames() {
    return parents.stream().map(Inheritance.Parent::name);
  }

  public String name() {
    return version.name();
  }

  /** The SHA-256 of its file; or if it has several parts, of their hashes, one on each line. */
  public String hash() {
    return version.hash();
  }

  public List<Rule> allowRules() {
    return rules.allowRules();
  }

  public List<DenyRule> denyRules() {
    return rules.denyRules();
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
    return rules.allowRulesFor(host);
  }

  public List<DenyRule> denyRulesFor(Host host) {
    return rules.denyRulesFor(host);
  }

  /** The allow rules for the host that cover this port too. */
  public List<Rule> allowRulesAt(Authority target) {
    return allowRulesFor(target.host()).stream()
        .filter(rule -> rule.selector().allowsPort(target.port()))
        .toList();
  }

  /**
   * Whether a preset of this policy says that its agent can do without the call. That only orders
   * reports: no decision depends on it.
   *
   * @param path without its query; null if unknown, and then the whole host must be dispensable
   */
  public boolean isDispensable(Authority authority, @Nullable String path) {
    try {
      RequestPath parsed = path == null ? null : RequestPath.parse(path);
      return dispensable.stream()
          .filter(call -> call.host().names(authority.host()) && call.allowsPort(authority.port()))
          .anyMatch(call -> parsed == null ? call.isWholeHost() : call.allowsPath(parsed));
    } catch (Refused malformed) {
      return false;
    }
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

  public PolicyVersion version() {
    return version;
  }

  RuleMatcher rules() {
    return rules;
  }

  public Collection<Credential> credentials() {
    return credentials;
  }

  public CredentialHosts credentialHosts() {
    return credentialHosts;
  }
}
