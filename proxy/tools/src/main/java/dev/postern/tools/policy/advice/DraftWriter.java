package dev.postern.tools.policy.advice;

import dev.postern.core.net.Authority;
import dev.postern.core.policy.Drafts;
import dev.postern.core.policy.GitAccess;
import dev.postern.core.policy.Request;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.policy.advice.Endpoint.Proposal;
import dev.postern.tools.policy.advice.PathTree.Seen;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/** Writes proposals as a policy. No comment holds text from a record. */
final class DraftWriter {
  private static final class Use {
    final List<String> methods = new ArrayList<>();
    long count;
  }

  private DraftWriter() {}

  static String write(List<Proposal> proposals, Skips skips) throws Misconfigured {
    List<Proposal> proven = proposals.stream().map(each -> proven(each, skips)).toList();
    long covered =
        proven.stream().flatMap(each -> each.allow().stream()).mapToLong(Seen::count).sum();
    String allow = rules(proven, Proposal::allow, true);
    String deny = rules(proven, Proposal::deny, false);
    String yaml =
        """
        # Drafted from %s that no rule allowed; %d skipped.
        # A log shows what an agent did, not what it should do: read each rule.
        # Traffic that was allowed is not here. To keep it, add these rules to the end of its policy.
        version: 1
        name: learned

        """
                .formatted(requests(covered), skips.total())
            + (allow.isEmpty() ? "allow: []\n" : "allow:\n" + allow)
            + (deny.isEmpty()
                ? ""
                : "\n# A deny rule refused these, and a wildcard above might cover them.\ndeny:\n"
                    + deny);
    Drafts.load(yaml);
    return yaml;
  }

  /** Keeps the patterns that the loader takes and that then allow their recorded request. */
  private static Proposal proven(Proposal proposal, Skips skips) {
    Authority authority = proposal.authority();
    List<Seen> allow = new ArrayList<>();
    for (Seen seen : proposal.allow()) {

      Request request =
          Requests.of(
              proposal.method(), "https", authority.host().name(), authority.port(), seen.sample());
      if (request != null && RuleDraft.proven(request, seen.pattern()) != null) {
        allow.add(seen);
      } else {
        skips.add(Learner.UNSPELLABLE, authority.host().name(), seen.count());
      }
    }
    return new Proposal(
        authority, proposal.method(), allow, allow.isEmpty() ? List.of() : proposal.deny());
  }

  /** Methods share a rule only on the paths where each of them was seen. */
  private static String rules(
      List<Proposal> proposals, Function<Proposal, List<Seen>> side, boolean allowing) {
    Map<String, Map<String, Use>> hosts = new TreeMap<>();
    for (Proposal proposal :
        proposals.stream().sorted(Comparator.comparing(Proposal::method)).toList()) {
      for (Seen seen : side.apply(proposal)) {
        Use use =
            hosts
                .computeIfAbsent(proposal.authority().toString(), unused -> new TreeMap<>())
                .computeIfAbsent(seen.pattern(), unused -> new Use());
        use.methods.add(proposal.method());
        use.count += seen.count();
      }
    }
    StringBuilder yaml = new StringBuilder();
    hosts.forEach(
        (host, paths) -> {
          Map<List<String>, Map<String, Long>> rules = new LinkedHashMap<>();
          paths.forEach(
              (path, use) ->
                  rules
                      .computeIfAbsent(use.methods, unused -> new TreeMap<>())
                      .put(path, use.count));
          rules.forEach((methods, counts) -> yaml.append(rule(host, methods, counts, allowing)));
        });
    return yaml.toString();
  }

  private static String rule(
      String host, List<String> methods, Map<String, Long> paths, boolean allowing) {
    long total = paths.values().stream().mapToLong(Long::longValue).sum();
    StringBuilder yaml = new StringBuilder();
    yaml.append("  - host: " + RuleDraft.scalar(host) + "  # " + requests(total) + "\n");
    yaml.append("    methods: " + RuleDraft.list(methods) + "\n");
    if (allowing && paths.keySet().stream().anyMatch(GitAccess::namesPush)) {
      yaml.append("    # This lets git push any ref. Name the refs under git.push.\n");
    }
    for (String key : allowing ? List.of("mcp", "graphql") : List.<String>of()) {
      if (paths.keySet().stream().anyMatch(path -> path.endsWith("/" + key))) {
        yaml.append(
            "    # This allows every operation. Name those that are needed under " + key + ".\n");
      }
    }
    yaml.append("    paths:\n");
    paths.forEach(
        (path, count) -> yaml.append("      - " + RuleDraft.scalar(path) + "  # " + count + "\n"));
    return yaml.toString();
  }

  private static String requests(long count) {
    return count + (count == 1 ? " request" : " requests");
  }
}
