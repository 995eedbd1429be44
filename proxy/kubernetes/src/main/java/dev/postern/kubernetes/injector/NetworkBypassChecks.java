package dev.postern.kubernetes.injector;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.refusal.Refused;
import dev.postern.kubernetes.api.KubeJson;
import java.util.List;
import java.util.Map;

/** The ways for a Pod to get an interface that no NetworkPolicy covers, or an address it picks. */
final class NetworkBypassChecks {
  private static final List<String> ANNOTATIONS =
      List.of(
          "k8s.v1.cni.cncf.io/networks",
          "v1.multus-cni.io/default-network",
          "networking.gke.io/interfaces");

  /** Callers are known by their addresses, and a claim can set a Pod's annotations. */
  private static final List<String> ADDRESS_ANNOTATIONS =
      List.of(
          "cni.projectcalico.org/ipAddrs",
          "cni.projectcalico.org/ipAddrsNoIpam",
          "cni.projectcalico.org/allowedSourcePrefixes");

  private NetworkBypassChecks() {}

  static void refuse(JsonNode pod) throws Refused {
    if (pod.path("spec").path("hostNetwork").asBoolean()) {
      throw AdmissionRequest.refusal(
          "A Pod on the host network is under no NetworkPolicy, and so could go round the proxy. Remove hostNetwork.");
    }
    refuseAdded(Map.of(), pod);
  }

  static void refuseAdded(Map<String, String> before, JsonNode pod) throws Refused {
    Map<String, String> added = KubeJson.annotations(pod);
    added.entrySet().removeAll(before.entrySet());
    for (String key : ADDRESS_ANNOTATIONS) {
      if (added.containsKey(key)) {
        throw AdmissionRequest.refusal(
            "The annotation %s chooses the Pod's source address, with which it could pass for another Pod. Remove it."
                .formatted(key));
      }
    }
    for (String key : ANNOTATIONS) {
      if (added.containsKey(key)) {
        throw AdmissionRequest.refusal(
            "The annotation %s asks for another network, which could lead round the proxy. Remove it."
                .formatted(key));
      }
    }
  }
}
