package dev.postern.tools.policy.lint;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.postern.core.net.PathPattern;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.HostPattern;
import dev.postern.core.policy.Issuer;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.Rule;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.policy.Selector;
import dev.postern.core.yaml.Location;
import dev.postern.tools.policy.lint.Finding.Severity;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What loads, but is probably not what its author meant. */
record Lint(Policy policy, List<Finding> findings) {
  /** Shared, but its owners publish pages and run no server that a request could reach. */
  private static final String DOCUMENTATION_HOST = "readthedocs.io";

  private static final int MAX_NAMED = 3;

  /** How API references write a segment that varies. */
  private static final Pattern PARAMETER = Pattern.compile("(?<=/)(:\\w+|<[^/>]+>)(?=/|$)");

  /** An item of {@code allow}. A preset is one item and several rules. */
  record Entry(String name, Location location) {
    static Entry of(Rule rule) {
      return new Entry(rule.name(), rule.location());
    }
  }

  static List<Finding> findings(Policy policy, Instant now) {
    Lint lint = new Lint(policy, new ArrayList<>());
    Coverage coverage = new Coverage(policy);
    for (Rule rule : policy.allowRules()) {
      lint.wildcard(rule);
      lint.expiry(rule, now);
      lint.parameters(rule.selector(), rule.location());
    }
    policy.denyRules().forEach(rule -> lint.parameters(rule.selector(), rule.location()));
    Precedence precedence = new Precedence(policy.allowRules());
    lint.findings.addAll(precedence.tunnels());
    lint.findings.addAll(precedence.pushes());
    lint.shadowed(coverage);
    lint.unusedCredentials();
    policy.credentials().forEach(lint::wideToken);
    lint.findings.addAll(new ForeignKeys(policy.allowRules(), coverage).findings());
    return lint.findings;
  }

  private void wildcard(Rule rule) {
    HostPattern host = rule.selector().host();
    if (!host.wildcard()) {
      return;
    }
    Credential credential = rule.credential();
    if (credential != null) {
      warn(
          "wildcard-credential",
          rule.location(),
          "credential \"%s\" goes to every host that matches the wildcard %s"
              .formatted(credential.name(), host),
          "name the hosts that need it");
    }
    if (SharedHosting.isShared(host.host())) {
      Finding finding =
          Finding.warning(
              "shared-wildcard",
              rule.location(),
              "the wildcard "
                  + host
                  + " spans a public suffix or shared hosting, where anyone can get a name",
              "name the hosts that you need");
      boolean pagesOnly =
          credential == null && !rule.tunnel() && host.host().name().equals(DOCUMENTATION_HOST);
      findings.add(pagesOnly ? finding.as(Severity.NOTE) : finding);
    }
  }

  private void expiry(Rule rule, Instant now) {
    if (rule.bounds().hasExpired(now)) {
      warn(
          "expired-rule",
          rule.location(),
          "rule \"%s\" expired after %s, and refuses all that it matches"
              .formatted(rule.name(), rule.bounds().expires()),
          "remove it, or move the date");
    }
  }

  private void parameters(Selector selector, Location location) {
    for (PathPattern path : selector.paths()) {
      Matcher parameter = PARAMETER.matcher(path.toString());
      if (parameter.find()) {
        warn(
            "literal-parameter",
            location,
            "%s in %s matches only that very text".formatted(parameter.group(), path),
            "write * for any one segment");
      }
    }
  }

  /** An entry is shadowed only if none of its rules can be reached. */
  private void shadowed(Coverage coverage) {
    Map<Entry, Set<Coverage.Taker>> takers = new LinkedHashMap<>();
    Set<Entry> reached = new HashSet<>();
    for (int i = 0; i < policy.allowRules().size(); i++) {
      Rule rule = policy.allowRules().get(i);
      Set<Coverage.Taker> own = coverage.takers(i, rule.selector().host());
      if (own.isEmpty()) {
        reached.add(Entry.of(rule));
      } else {
        takers.computeIfAbsent(Entry.of(rule), unused -> new LinkedHashSet<>()).addAll(own);
      }
    }
    takers.keySet().removeAll(reached);
    Set<Location> byTunnel =
        findings.stream()
            .filter(finding -> finding.code().equals("shadowed-rule"))
            .map(Finding::location)
            .collect(toSet());
    takers.keySet().removeIf(entry -> byTunnel.contains(entry.location()));
    takers.forEach(this::shadowed);
  }

  private void shadowed(Entry entry, Set<Coverage.Taker> takers) {
    List<String> names =
        takers.stream()
            .map(
                taker ->
                    "%s \"%s\" on line %d"
                        .formatted(
                            taker.denies() ? "deny rule" : "rule",
                            taker.name(),
                            taker.location().line()))
            .distinct()
            .toList();
    warn(
        "shadowed-rule",
        entry.location(),
        "rule \"%s\" never applies: it is shadowed by %s%s"
            .formatted(
                entry.name(),
                names.stream().limit(MAX_NAMED).collect(joining(" and ")),
                names.size() > MAX_NAMED ? " and more" : ""),
        takers.stream().anyMatch(Coverage.Taker::denies)
            ? "remove it, or narrow the deny rule"
            : "move it up, or remove it");
  }

  private void wideToken(Credential credential) {
    if (credential.source() instanceof SecretRef.Minted minted
        && minted.issuer() instanceof Issuer.GitHubApp app
        && (app.repositories().isEmpty() || app.permissions().isEmpty())) {
      warn(
          "wide-token",
          requireNonNull(policy.credentialLocations().get(credential.name())),
          "credential \"%s\" gets a token of %s".formatted(credential.name(), app),
          "list \"repositories\" and \"permissions\"");
    }
  }

  private void unusedCredentials() {
    Map<String, Location> unused = new LinkedHashMap<>(policy.credentialLocations());
    for (Rule rule : policy.allowRules()) {
      if (rule.credential() != null) {
        unused.remove(rule.credential().name());
      }
    }
    unused.forEach(
        (name, location) ->
            warn(
                "unused-credential",
                location,
                "credential \"" + name + "\" is unused",
                "name it in a rule, or remove it"));
  }

  private void warn(String code, Location location, String problem, String mend) {
    findings.add(Finding.warning(code, location, problem, mend));
  }
}
