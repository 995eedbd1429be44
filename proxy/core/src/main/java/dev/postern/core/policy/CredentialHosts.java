package dev.postern.core.policy;

import dev.postern.core.net.Host;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds the rules that attach a credential on a host, whatever their ports, methods and paths. */
public final class CredentialHosts {
  private final List<Rule> rules;
  private final HostIndex<Rule> index;

  /** The answers for the hosts that rules name exactly, which most requests ask for. */
  private final Map<Host, List<Rule>> answers = new HashMap<>();

  /** Of rules that differ only in methods, paths and bounds, one stands for all. */
  public CredentialHosts(Collection<Rule> all) {
    Set<List<Object>> seen = new HashSet<>();
    rules =
        all.stream()
            .filter(
                rule ->
                    rule.credential() != null
                        && seen.add(
                            List.of(
                                rule.selector().host(), rule.credential(), rule.foreignSetting())))
            .toList();
    index = new HostIndex<>(rules, Rule::selector);
    rules.forEach(rule -> answers.computeIfAbsent(rule.selector().host().host(), index::find));
  }

  public List<Rule> all() {
    return rules;
  }

  public List<Rule> on(Host host) {
    List<Rule> known = answers.get(host);
    return known != null ? known : index.find(host);
  }
}
