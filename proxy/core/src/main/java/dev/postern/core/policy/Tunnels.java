package dev.postern.core.policy;

import dev.postern.core.yaml.YamlFile;
import dev.postern.core.yaml.YamlMap;
import java.util.List;

/** A tunnel hides its requests, so nothing that needs to see them may stand beside it. */
final class Tunnels {
  private Tunnels() {}

  static boolean read(YamlMap rule) {
    boolean tunnel = Boolean.TRUE.equals(rule.get("tunnel").bool());
    for (String key :
        List.of(
            "methods", "paths", "credential", "foreign", "git", "mcp", "graphql", "llm", "ask")) {
      if (tunnel && rule.has(key)) {
        rule.get(key)
            .problem(
                "a tunnel hides its requests, so \""
                    + key
                    + "\" cannot apply (remove one of the two)");
      }
    }
    return tunnel;
  }

  static void check(List<Rule> allow, List<DenyRule> deny, YamlFile file) {
    for (Rule rule : allow) {
      for (DenyRule denial : rule.tunnel() ? deny : List.<DenyRule>of()) {
        Selector denied = denial.selector();
        if ((!denied.methods().isEmpty() || !denied.paths().isEmpty())
            && overlap(rule.selector(), denied)) {
          file.problem(
              rule.location(),
              "this tunnel would hide requests from the deny rule on line "
                  + denial.location().line()
                  + " (remove \"tunnel\", or narrow one of the two hosts)");
        }
      }
    }
  }

  private static boolean overlap(Selector tunnel, Selector denied) {
    HostPattern one = new HostPattern(tunnel.host().host(), tunnel.host().wildcard(), 0);
    HostPattern other = new HostPattern(denied.host().host(), denied.host().wildcard(), 0);
    int port = denied.host().port();
    return (port == 0 || tunnel.allowsPort(port)) && (one.covers(other) || other.covers(one));
  }
}
