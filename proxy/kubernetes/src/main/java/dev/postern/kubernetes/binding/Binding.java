package dev.postern.kubernetes.binding;

import static dev.postern.kubernetes.binding.Ownership.refused;

import dev.postern.core.policy.HostPattern;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.Spelling;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.StringTokenizer;
import org.jspecify.annotations.Nullable;

/** The settings in a template's annotations. Never read from a Pod's, which a claim can set. */
public record Binding(String policy, List<String> extraHosts, Topology topology) {
  private static final List<String> KNOWN = List.of(Names.POLICY, Names.ALLOW, Names.TOPOLOGY);
  private static final int MAX_HOSTS = 1000;

  /** Checks only the syntax of the annotations. For an ordinary Pod the map is empty. */
  public static Binding of(
      String namespace, Map<String, String> annotations, DefaultPolicies defaults) throws Refused {
    for (String key : annotations.keySet()) {
      if (key.toLowerCase(Locale.ROOT).startsWith("postern/") && !KNOWN.contains(key)) {
        throw refused("The annotation " + key + " is unknown (" + Spelling.hint(key, KNOWN) + ").");
      }
    }
    String policy = annotations.getOrDefault(Names.POLICY, defaults.of(namespace));
    if (policy == null || policy.isBlank()) {
      throw refused(
          "No policy applies in namespace %s. Name one in the template's annotation %s, or in the chart's defaultPolicies."
              .formatted(namespace, Names.POLICY));
    }
    return new Binding(
        policy.strip(),
        hosts(annotations.getOrDefault(Names.ALLOW, "")),
        topology(annotations.get(Names.TOPOLOGY)));
  }

  /** Refuses unless the policy is open to the namespace and delegates every extra host. */
  public void check(String namespace, PolicySet policies) throws Refused {
    Policy chosen = policies.find(policy);
    if (chosen == null && policies.failedToLoad(policy)) {
      throw refused(policies.whyMissing(policy));
    }
    if (chosen == null || !chosen.isOpenTo(namespace)) {
      List<String> open =
          policies.all().stream().filter(one -> one.isOpenTo(namespace)).map(Policy::name).toList();
      throw refused(
          "No policy \"%s\" is open to namespace %s. Open to it: %s."
              .formatted(policy, namespace, open.isEmpty() ? "none" : String.join(", ", open)));
    }
    for (String host : extraHosts) {
      if (!chosen.delegates(HostPattern.parse(host))) {
        throw refused(
            "%s: policy \"%s\" does not let a template add %s. It delegates %s."
                .formatted(Names.ALLOW, policy, host, chosen.delegated()));
      }
    }
  }

  public static Topology topology(@Nullable String annotation) throws Refused {
    return switch (annotation == null ? "node" : annotation.strip()) {
      case "node" -> Topology.NODE;
      case "sidecar" -> Topology.SIDECAR;
      default -> throw refused(Names.TOPOLOGY + " must be node or sidecar.");
    };
  }

  private static List<String> hosts(String annotation) throws Refused {
    Set<String> hosts = new LinkedHashSet<>();
    for (var words = new StringTokenizer(annotation, ", \t\r\n"); words.hasMoreTokens(); ) {
      String word = words.nextToken();
      try {
        hosts.add(HostPattern.parse(word).toString());
      } catch (Refused e) {
        throw refused(Names.ALLOW + ": \"" + word + "\" is not a host. " + e.detail());
      }
    }
    if (hosts.size() > MAX_HOSTS) {
      throw refused(Names.ALLOW + " lists more than " + MAX_HOSTS + " hosts. Use a policy.");
    }
    return List.copyOf(hosts);
  }
}
