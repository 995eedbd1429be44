package dev.postern.kubernetes.injector;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.control.live.Actor;
import dev.postern.control.live.ControlException;
import dev.postern.control.live.GrantEntry;
import dev.postern.core.refusal.Refused;
import dev.postern.kubernetes.api.ApiReader;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.fleet.GrantObjects;
import dev.postern.kubernetes.fleet.NodeLabel;
import dev.postern.kubernetes.sidecar.SidecarPod;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;

/**
 * Decides on EgressGrants and on answers to EgressApprovals. It writes in who made each, as the API
 * server authenticated them, and lets neither be changed afterwards.
 */
final class ConsentAdmission {
  private final ApiReader cluster;

  ConsentAdmission(ApiReader cluster) {
    this.cluster = cluster;
  }

  void ofGrant(AdmissionRequest review) throws Refused {
    ObjectNode old = review.old();
    ObjectNode spec = review.object().withObjectProperty("spec");
    if (old != null) {
      if (!old.path("spec").equals(spec)) {
        throw AdmissionRequest.refusal("A grant cannot be changed. Delete it, and make another.");
      }
      return;
    }
    String name = spec.path("pod").asText();
    JsonNode pod = cluster.get(Kind.POD, review.namespace(), name);
    String node = pod == null ? "" : pod.at("/spec/nodeName").asText();
    if (pod == null
        || node.isEmpty()
        || !spec.path("podUID").asText(KubeJson.uid(pod)).equals(KubeJson.uid(pod))) {
      throw AdmissionRequest.refusal(
          "The Pod %s is not on a node, or is gone or replaced.".formatted(name));
    }
    if (SidecarPod.isOurs(pod.at("/spec/initContainers/0"))) {
      throw AdmissionRequest.refusal(
          "The Pod %s has a sidecar, which reads no grants. Edit its template's postern/allow."
              .formatted(name));
    }
    try {
      GrantEntry entry =
          GrantObjects.draftIn(spec)
              .entryFor(
                  review.namespace() + "/" + name,
                  KubeJson.uid(pod),
                  spec.path("host").asText(),
                  Instant.now().truncatedTo(ChronoUnit.MILLIS),
                  new Actor(review.user(), null));
      GrantObjects.fill(spec, entry);
    } catch (ControlException e) {
      throw AdmissionRequest.refusal(String.valueOf(e.getMessage()));
    }
    NodeLabel.bind(review.object(), node, name, KubeJson.uid(pod));
  }

  static void ofApproval(AdmissionRequest review) throws Refused {
    ObjectNode old = review.old();
    ObjectNode spec = review.object().withObjectProperty("spec");
    if (old == null || old.path("spec").equals(spec)) {
      return;
    }
    if (old.path("spec").has("decision")) {
      throw AdmissionRequest.refusal("This request has been answered.");
    }
    if (!spec.has("decision")
        || !old.path("spec").equals(spec.deepCopy().without(List.of("decision", "reason", "by")))) {
      throw AdmissionRequest.refusal(
          "Set spec.decision to Approved or Rejected, and change nothing else but spec.reason.");
    }
    spec.put("by", review.user());
  }
}
