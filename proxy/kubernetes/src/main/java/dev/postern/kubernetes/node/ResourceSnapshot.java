package dev.postern.kubernetes.node;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.net.IpLiteral;
import dev.postern.core.refusal.Refused;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.binding.Binding;
import dev.postern.kubernetes.binding.DefaultPolicies;
import dev.postern.kubernetes.binding.Names;
import dev.postern.kubernetes.binding.Ownership;
import java.net.InetAddress;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The few fields of an object that identity depends on. Nothing else of it is kept. */
sealed interface ResourceSnapshot {
  /**
   * A Pod of this node.
   *
   * @param finished none of its containers will run again
   * @param graceEnds when it must have stopped, if it is being deleted
   */
  record Pod(
      String uid,
      String namespace,
      String name,
      Set<InetAddress> addresses,
      boolean hostNetwork,
      boolean finished,
      @Nullable Instant graceEnds,
      Ownership ownership)
      implements ResourceSnapshot {
    boolean isLiveAt(Instant now) {
      return !finished && (graceEnds == null || now.isBefore(graceEnds));
    }
  }

  record Namespace(boolean served) implements ResourceSnapshot {}

  record Sandbox(Ownership.Sandbox fields) implements ResourceSnapshot {}

  record Template(Binding binding) implements ResourceSnapshot {}

  record BadTemplate(String problem) implements ResourceSnapshot {}

  static ResourceSnapshot read(Kind kind, JsonNode object, DefaultPolicies defaults) {
    return switch (kind) {
      case POD -> pod(object);
      case NAMESPACE ->
          new Namespace(Names.INJECT_ENABLED.equals(KubeJson.label(object, Names.INJECT_LABEL)));
      case SANDBOX -> new Sandbox(Ownership.Sandbox.read(object));
      case TEMPLATE -> template(object, defaults);
      default -> throw new IllegalArgumentException("identity does not depend on a " + kind.title);
    };
  }

  private static Pod pod(JsonNode pod) {
    JsonNode metadata = pod.path("metadata");
    JsonNode status = pod.path("status");
    List<String> literals = new ArrayList<>(status.path("podIPs").findValuesAsText("ip"));
    literals.add(status.path("podIP").asText());
    Set<InetAddress> addresses = new HashSet<>();
    for (String literal : literals) {
      InetAddress address = IpLiteral.parse(literal);
      if (address != null) {
        addresses.add(address);
      }
    }
    String phase = status.path("phase").asText();
    String deletion = metadata.path("deletionTimestamp").textValue();
    return new Pod(
        metadata.path("uid").asText(),
        KubeJson.namespace(pod),
        KubeJson.name(pod),
        Set.copyOf(addresses),
        pod.path("spec").path("hostNetwork").asBoolean(),
        phase.equals("Succeeded") || phase.equals("Failed"),
        deletion == null ? null : Instant.parse(deletion),
        Ownership.of(pod));
  }

  private static ResourceSnapshot template(JsonNode template, DefaultPolicies defaults) {
    try {
      return new Template(
          Binding.of(KubeJson.namespace(template), KubeJson.annotations(template), defaults));
    } catch (Refused e) {
      return new BadTemplate(e.detail());
    }
  }
}
