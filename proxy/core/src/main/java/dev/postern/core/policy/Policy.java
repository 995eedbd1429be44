package dev.postern.core.policy;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.net.RequestPath;
import dev.postern.core.policy.Decision.PolicyVersion;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.Location;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One loaded policy. It never changes, and any thread may ask it. */
public final class Policy {
  private final PolicySource source;
  private final boolean auditOnly;
  private final Delegation delegation;
  private final List<Credential> credentials;
  private final Map<String, Location> credentialLocations;
  private final List<Rule> allowRules;
  private final List<DenyRule> denyRules;
  private final List<Selector> dispensable;
  private final List<Expectation> tests;
  private final CredentialHosts credentialHosts;
  private final PolicyVersion version;
  private final RuleMatcher rules;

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
      List<Selector> dispensable,
      List<Expectation> tests) {
    this.credentialLocations = Map.copyOf(credentialLocations);
    this.tests = List.copyOf(tests);
    this.source = source;
    this.delegation = delegation;
    this.auditOnly = auditOnly;
    this.credentials = List.copyOf(credentials);
    this.allowRules = List.copyOf(allow);
    this.denyRules = List.copyOf(deny);
    this.dispensable = List.copyOf(dispensable);
    this.credentialHosts = new CredentialHosts(allow);
    this.version = new PolicyVersion(name, source.hash(), contact);
    this.rules = new RuleMatcher(version, auditOnly, delegation, allow, deny);
  }

  public String name() {
    return version.name();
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
