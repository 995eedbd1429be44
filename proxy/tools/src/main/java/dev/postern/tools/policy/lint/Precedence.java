package dev.postern.tools.policy.lint;

import dev.postern.core.policy.HostPattern;
import dev.postern.core.policy.Rule;
import dev.postern.core.policy.Selector;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Finds rules that another rule on their host undoes, though each still takes some requests. */
record Precedence(List<Rule> rules) {
  private record Place(String host, int port) {}

  /** The first rule for a host and port decides whether its connections are read. */
  List<Finding> tunnels() {
    Map<Place, Integer> firsts = firstAtEachPlace(rule -> true);
    List<Finding> findings = new ArrayList<>();
    for (Rule rule : rules) {
      Rule first = firstCovering(firsts, rule);
      if (first == null || first.tunnel() == rule.tunnel()) {
        continue;
      }
      String problem =
          rule.tunnel()
              ? "rule \"%s\" opens no tunnel: rule \"%s\" on line %d comes first, so connections are intercepted"
              : "rule \"%s\" is shadowed by the tunnel \"%s\" on line %d, which passes connections unread";
      findings.add(
          Finding.warning(
              "shadowed-rule",
              rule.location(),
              problem.formatted(rule.name(), first.name(), first.location().line()),
              "keep one of the two on this host and port"));
    }
    return findings;
  }

  /** A rule knows a repository by one name, and a forge may serve it under others. */
  List<Finding> pushes() {
    Map<Place, Integer> open = firstAtEachPlace(Precedence::takesAnyPush);
    List<Finding> findings = new ArrayList<>();
    for (Rule rule : rules) {
      boolean narrow = rule.bounds().git() != null && !takesEveryPath(rule.selector());
      Rule wide = narrow ? firstCovering(open, rule) : null;
      if (wide != null) {
        findings.add(
            Finding.warning(
                "unchecked-push",
                wide.location(),
                "rule \"%s\" lets a push avoid \"git\" on line %d, under another name for the repository"
                    .formatted(wide.name(), rule.location().line()),
                "give this rule \"git\" too"));
      }
    }
    return findings;
  }

  private static boolean takesAnyPush(Rule rule) {
    List<String> methods = rule.selector().methods();
    return rule.bounds().git() == null
        && (methods.isEmpty() || methods.contains("POST"))
        && takesEveryPath(rule.selector());
  }

  private static boolean takesEveryPath(Selector selector) {
    return selector.paths().isEmpty()
        || selector.paths().stream().anyMatch(path -> path.toString().equals("/**"));
  }

  private Map<Place, Integer> firstAtEachPlace(Predicate<Rule> wanted) {
    Map<Place, Integer> firsts = new HashMap<>();
    for (int i = 0; i < rules.size(); i++) {
      HostPattern host = rules.get(i).selector().host();
      if (wanted.test(rules.get(i))) {
        for (int port : Coverage.ports(host)) {
          firsts.putIfAbsent(new Place(Coverage.key(host), port), i);
        }
      }
    }
    return firsts;
  }

  /** A rule with no port is judged on 443. */
  private @Nullable Rule firstCovering(Map<Place, Integer> firsts, Rule rule) {
    HostPattern host = rule.selector().host();
    int port = Coverage.ports(host).get(0);
    return Coverage.keysCovering(host).stream()
        .map(key -> firsts.get(new Place(key, port)))
        .filter(Objects::nonNull)
        .min(Integer::compare)
        .map(rules::get)
        .orElse(null);
  }
}
