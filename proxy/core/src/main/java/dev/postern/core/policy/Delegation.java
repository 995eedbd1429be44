package dev.postern.core.policy;

import dev.postern.core.net.AddressClass;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.Location;
import dev.postern.core.yaml.YamlMap;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** Which Kubernetes namespaces may use a policy, and which hosts their templates may add. */
record Delegation(Set<String> namespaces, boolean anyHost, List<HostPattern> hosts) {
  private static final Pattern NAMESPACE =
      Pattern.compile("\\*|[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?");

  static Delegation read(YamlMap top) {
    List<Optional<HostPattern>> entries =
        top.get("delegate")
            .listOf(
                text -> text.equals("*") ? Optional.empty() : Optional.of(HostPattern.parse(text)));
    return new Delegation(
        Set.copyOf(top.get("namespaces").listOf(Delegation::namespace)),
        entries.contains(Optional.<HostPattern>empty()),
        entries.stream().flatMap(Optional::stream).toList());
  }

  boolean isOpenTo(String namespace) {
    return namespaces.contains(namespace) || namespaces.contains("*");
  }

  boolean covers(HostPattern wanted) {
    InetAddress address = wanted.host().address();
    if (address != null && AddressClass.of(address) != AddressClass.PUBLIC) {
      return false;
    }
    return anyHost || hosts.stream().anyMatch(host -> host.covers(wanted));
  }

  /** Whether a template could add some name that the pattern stands for. */
  boolean mayAdd(HostPattern pattern) {
    return anyHost || hosts.stream().anyMatch(pattern::mayOverlap);
  }

  /** Rules for those of the hosts that are delegated, since a policy can narrow after admission. */
  List<Rule> rulesFor(List<String> wanted) {
    List<Rule> rules = new ArrayList<>();
    for (String text : wanted) {
      try {
        HostPattern host = HostPattern.parse(text);
        if (covers(host)) {
          rules.add(Rule.plain("postern/allow " + host, new Location("postern/allow", 1), host));
        }
      } catch (Refused malformed) {
        // It allows nothing.
      }
    }
    return rules;
  }

  String describe() {
    if (anyHost) {
      return "any public host";
    }
    return hosts.isEmpty()
        ? "no host"
        : String.join(", ", hosts.stream().map(HostPattern::toString).toList());
  }

  private static String namespace(String text) throws Refused {
    if (!NAMESPACE.matcher(text).matches()) {
      throw Refused.badRequest("Write a namespace's whole name, or \"*\" for all.");
    }
    return text;
  }
}
