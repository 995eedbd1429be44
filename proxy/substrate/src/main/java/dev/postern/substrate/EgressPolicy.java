package dev.postern.substrate;

import com.google.common.collect.Iterables;
import dev.postern.core.policy.DenyRule;
import dev.postern.core.policy.HostPattern;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.Rule;
import dev.postern.core.refusal.Misconfigured;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * A policy's hosts as Substrate's own egress policy, which decides the names that an actor's DNS
 * answers.
 *
 * @param warnings each way in which those names differ from the hosts that the policy allows
 */
public record EgressPolicy(String yaml, List<String> warnings) {
  private static final int MAX_RULES = 256;
  private static final int MAX_HOSTNAMES_IN_A_RULE = 256;

  public static EgressPolicy of(Policy policy, String atespace, Instant now) throws Misconfigured {
    if (!atespace.matches(ActorRef.LABEL)) {
      throw new Misconfigured(
          "an atespace is up to 63 lower-case letters, digits and inner dashes");
    }
    Set<String> warnings = new LinkedHashSet<>();
    List<Rule> kept = new ArrayList<>();
    for (Rule rule : policy.allowRules()) {
      HostPattern host = rule.selector().host();
      if (rule.bounds().hasExpired(now)) {
        warnings.add("a rule for " + host + " is left out: it has expired");
      } else if (host.host().address() != null) {
        warnings.add(host + " is left out: Substrate takes no IP address");
      } else if (!Arrays.stream(host.host().name().split("\\.", -1))
          .allMatch(label -> label.matches(ActorRef.LABEL))) {
        warnings.add(host + " is left out: Substrate takes only letters, digits and inner dashes");
      } else {
        kept.add(rule);
        if (host.wildcard()) {
          warnings.add(
              host + " covers one label in Substrate: a deeper name needs a rule of its own");
        }
      }
    }
    for (DenyRule deny : policy.denyRules()) {
      HostPattern denied = deny.selector().host();
      if (kept.stream().anyMatch(rule -> overlap(rule.selector().host(), denied))) {
        warnings.add("the deny for " + denied + " is left out: only Postern enforces it");
      }
    }
    if (policy.isAuditOnly()) {
      warnings.add("the policy only audits, but a host that it does not allow will not resolve");
    }
    List<String> rules = rules(kept);
    if (rules.size() > MAX_RULES) {
      throw new Misconfigured(
          "this needs %d rules, and Substrate takes %d (use fewer ports or hosts)"
              .formatted(rules.size(), MAX_RULES));
    }
    return new EgressPolicy(
        "metadata:\n  atespace: \"%s\"\n  name: default\nrules:%s\n%s"
            .formatted(atespace, rules.isEmpty() ? " []" : "", String.join("", rules)),
        List.copyOf(warnings));
  }

  private static boolean overlap(HostPattern a, HostPattern b) {
    return a.names(b.host())
        || b.names(a.host())
        || (a.wildcard() && b.wildcard() && a.host().equals(b.host()));
  }

  /** Each name is in one rule for each of its ports, since Substrate rejects a tie. */
  private static List<String> rules(List<Rule> allowed) {
    Map<Integer, Map<String, String>> protocolsByPort = new TreeMap<>();
    for (Rule rule : allowed) {
      HostPattern host = rule.selector().host();
      for (int port : host.port() == 0 ? List.of(80, 443) : List.of(host.port())) {
        protocolsByPort
            .computeIfAbsent(port, unused -> new TreeMap<>())
            .putIfAbsent(
                (host.wildcard() ? "*." : "") + host.host().name(),
                port == 80 ? "http" : rule.tunnel() ? "tls_passthrough" : "https");
      }
    }
    List<String> rules = new ArrayList<>();
    protocolsByPort.forEach(
        (port, protocols) -> {
          for (String protocol : new TreeSet<>(protocols.values())) {
            Iterable<String> names =
                Iterables.filter(protocols.keySet(), name -> protocol.equals(protocols.get(name)));
            Iterables.partition(names, MAX_HOSTNAMES_IN_A_RULE)
                .forEach(some -> rules.add(rule(protocol, port, some)));
          }
        });
    return rules;
  }

  private static String rule(String protocol, int port, List<String> hostnames) {
    StringBuilder yaml = new StringBuilder("- " + protocol + ":\n");
    yaml.append("    ports: {numbers: [").append(port).append("]}\n    hostnames:\n");
    hostnames.forEach(name -> yaml.append("    - \"").append(name).append("\"\n"));
    return yaml.toString();
  }
}
