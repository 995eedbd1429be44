package dev.postern.tools.audit.report;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.postern.tools.audit.review.Entry;
import dev.postern.tools.policy.advice.RuleDraft;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Rules that would allow denied requests whose host has no rule. Only the first few get one. */
final class DraftRules {
  private static final int MAX_FOR_A_HOST = 4;
  private static final int MAX_IN_ALL = 2000;

  private final Map<String, String> rules = new HashMap<>();
  private final Multiset<String> tried = HashMultiset.create();

  /** A host with rules may need their credential or private range, which no record shows. */
  void add(Entry entry) {
    String host = entry.host();
    if (!"host_not_allowed".equals(entry.reason())
        || host == null
        || entry.truncated()
        || tried.size() >= MAX_IN_ALL
        || tried.count(host) >= MAX_FOR_A_HOST) {
      return;
    }
    rules.computeIfAbsent(
        Stream.of(entry.method(), entry.scheme(), host, entry.port(), entry.path())
            .map(part -> part == null ? "" : part.toString())
            .collect(Collectors.joining(" ")),
        key -> {
          tried.add(host);
          String rule =
              RuleDraft.yamlFor(
                  null, entry.method(), entry.scheme(), host, entry.port(), entry.path());
          return rule == null ? "" : rule;
        });
  }

  /** By method, scheme, host, port and path. It is empty where no safe rule can be drafted. */
  Map<String, String> byRequest() {
    return rules;
  }
}
