package dev.postern.kubernetes.injector;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.kubernetes.api.KubeJson;
import java.util.List;

/**
 * The init container that holds a Pod back until its node's proxy knows it. The kubelet reports a
 * Pod's address once its first container runs, and until then no proxy could tell who is calling.
 */
final class StartupGate {
  private static final String NAME = "postern-wait";
  private static final String CONTAINER =
      """
      {"command": ["/opt/postern/bin/postern-wait"],
       "securityContext": {
         "runAsUser": 7471, "runAsNonRoot": true,
         "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true,
         "capabilities": {"drop": ["ALL"]},
         "seccompProfile": {"type": "RuntimeDefault"}}}
      """;

  private StartupGate() {}

  /** Whatever the Pod has under the same name is replaced, so a second call changes nothing. */
  static void add(ObjectNode pod, String image, String address, int port) {
    ObjectNode spec = pod.withObjectProperty("spec");
    ObjectNode gate = KubeJson.parse(CONTAINER).put("name", NAME).put("image", image);
    gate.withArrayProperty("command").add(address).add(Integer.toString(port));
    // A copy of these changes neither the Pod's total, nor its QoS class, nor what a quota says.
    for (String kind : List.of("requests", "limits")) {
      if (spec.at("/containers/0/resources").path(kind) instanceof ObjectNode amounts) {
        gate.withObjectProperty("resources")
            .set(kind, amounts.deepCopy().retain("cpu", "memory", "ephemeral-storage"));
      }
    }
    ArrayNode containers = spec.arrayNode().add(gate);
    for (JsonNode own : spec.path("initContainers")) {
      if (!isGate(own)) {
        containers.add(own);
      }
    }
    spec.set("initContainers", containers);
    // Or kubectl would now say, at each exec and logs, which container it chose.
    pod.withObjectProperty("metadata")
        .withObjectProperty("annotations")
        .putIfAbsent(
            "kubectl.kubernetes.io/default-container",
            spec.textNode(spec.at("/containers/0/name").asText()));
  }

  static boolean isGate(JsonNode container) {
    return container.path("name").asText().equals(NAME);
  }
}
