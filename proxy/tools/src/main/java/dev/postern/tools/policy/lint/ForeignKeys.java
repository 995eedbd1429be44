package dev.postern.tools.policy.lint;

import dev.postern.core.policy.HostPattern;
import dev.postern.core.policy.Rule;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds tunnels to a host that has a credential. In a tunnel no key is stripped and no echo is
 * masked, so through it an agent can act in an attacker's account.
 */
final class ForeignKeys {
  private final List<Rule> rules;
  private final Coverage coverage;
  private final Map<Integer, Finding> found = new LinkedHashMap<>();

  ForeignKeys(List<Rule> rules, Coverage coverage) {
    this.rules = rules;
    this.coverage = coverage;
  }

  List<Finding> findings() {
    Map<HostPattern, Rule> guarded = new LinkedHashMap<>();
    Map<String, List<Rule>> guardedByKey = new HashMap<>();
    Map<String, List<Integer>> openByKey = new HashMap<>();
    for (int i = 0; i < rules.size(); i++) {
      Rule rule = rules.get(i);
      HostPattern host = rule.selector().host();
      if (rule.tunnel()) {
        openByKey.computeIfAbsent(Coverage.key(host), key -> new ArrayList<>()).add(i);
      } else if (rule.credential() != null && guarded.putIfAbsent(host, rule) == null) {
        guardedByKey.computeIfAbsent(Coverage.key(host), key -> new ArrayList<>()).add(rule);
      }
    }
    // Either rule may have the wider host.
    guarded.forEach(
        (host, rule) -> {
          for (String key : Coverage.keysCovering(host)) {
            openByKey.getOrDefault(key, List.of()).forEach(open -> compare(open, rule, host));
          }
        });
    for (List<Integer> positions : openByKey.values()) {
      for (int open : positions) {
        HostPattern host = rules.get(open).selector().host();
        for (String key : Coverage.keysCovering(host)) {
          guardedByKey.getOrDefault(key, List.of()).forEach(rule -> compare(open, rule, host));
        }
      }
    }
    return List.copyOf(found.values());
  }

  private void compare(int position, Rule guarded, HostPattern common) {
    Rule open = rules.get(position);
    HostPattern own = open.selector().host();
    if (found.containsKey(position)
        || Collections.disjoint(Coverage.ports(own), Coverage.ports(guarded.selector().host()))
        || !coverage
            .takers(position, new HostPattern(common.host(), common.wildcard(), own.port()))
            .isEmpty()) {
      return;
    }
    found.put(
        position,
        Finding.warning(
            "foreign-keys",
            open.location(),
            "rule \"%s\" lets an agent use any key that it is given on %s, which has a credential on line %d"
                .formatted(open.name(), Coverage.key(common), guarded.location().line()),
            "a tunnel strips no key, so keep it off that host"));
  }
}
