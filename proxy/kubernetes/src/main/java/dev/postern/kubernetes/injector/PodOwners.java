package dev.postern.kubernetes.injector;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.refusal.Refused;
import dev.postern.kubernetes.api.ApiReader;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.binding.Names;
import dev.postern.kubernetes.binding.Ownership;
import dev.postern.kubernetes.binding.Ownership.Owner;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Looks up a Pod's Sandbox for admission, and keeps that link from being changed. */
final class PodOwners {
  private final ApiReader cluster;

  PodOwners(ApiReader cluster) {
    this.cluster = cluster;
  }

  /** Null for an ordinary Pod, and for one whose Sandbox was made from no template. */
  @Nullable String templateOf(String namespace, JsonNode pod) throws Refused {
    Owner owner = Ownership.of(pod).sandbox();
    if (owner == null) {
      return null;
    }
    JsonNode sandbox = cluster.get(Kind.SANDBOX, namespace, owner.name());
    if (sandbox == null) {
      throw AdmissionRequest.refusal(
          "The Pod's owner, Sandbox %s, does not exist.".formatted(owner.name()));
    }
    return Ownership.Sandbox.read(sandbox).templateFor(owner);
  }

  void checkUpdate(String namespace, JsonNode old, JsonNode pod) throws Refused {
    Ownership was = Ownership.of(old);
    Ownership is = Ownership.of(pod);
    if (!Objects.equals(was.hashLabel(), is.hashLabel())) {
      throw AdmissionRequest.refusal(
          "The label %s cannot be changed: it chooses the Pod's NetworkPolicy. Replace the Pod."
              .formatted(Names.TEMPLATE_HASH));
    }
    for (Owner owner : was.sandboxes()) {
      // The garbage collector takes the owner off when a Sandbox is deleted without its Pod.
      if (!is.sandboxes().contains(owner) && isStaying(namespace, owner)) {
        throw AdmissionRequest.refusal(
            "The Pod's owner, Sandbox %s, cannot be changed: it chooses the Pod's policy. Replace the Pod."
                .formatted(owner.name()));
      }
    }
    if (!was.sandboxes().containsAll(is.sandboxes())) {
      is.checkLabel(templateOf(namespace, pod));
    }
  }

  /**
   * agent-sandbox's controller copies a Sandbox's template label to its Pod, and changes the label
   * when a pool gets another template. Without a claim or pool, it takes the label off. It would
   * try a refused write for ever, so its write passes, and the Pod keeps the label of its own
   * template.
   */
  void keepLabel(String namespace, JsonNode old, ObjectNode pod) throws Refused {
    String was = Ownership.of(old).hashLabel();
    if (was != null
        && !was.equals(Ownership.of(pod).hashLabel())
        && hasControllersLabel(namespace, pod)) {
      label(pod, was);
    }
  }

  /** Whether the Pod's template label, or its lack of one, is what the controller would write. */
  boolean hasControllersLabel(String namespace, JsonNode pod) throws Refused {
    Ownership is = Ownership.of(pod);
    Owner owner = is.sandbox();
    JsonNode sandbox = owner == null ? null : cluster.get(Kind.SANDBOX, namespace, owner.name());
    if (sandbox == null) {
      return false;
    }
    return Ownership.Sandbox.read(sandbox).managed()
        ? KubeJson.label(sandbox, Names.TEMPLATE_HASH).equals(is.hashLabel())
        : is.hashLabel() == null;
  }

  static void label(ObjectNode pod, String hash) {
    pod.withObjectProperty("metadata").withObjectProperty("labels").put(Names.TEMPLATE_HASH, hash);
  }

  /** Only for a Pod whose owner {@link #templateOf} has checked, and found to have a template. */
  static String sandboxName(JsonNode pod) {
    return Ownership.of(pod).sandboxes().get(0).name();
  }

  private boolean isStaying(String namespace, Owner owner) {
    JsonNode sandbox = cluster.get(Kind.SANDBOX, namespace, owner.name());
    return sandbox != null
        && Ownership.Sandbox.read(sandbox).uid().equals(owner.uid())
        && !KubeJson.isBeingDeleted(sandbox);
  }
}
