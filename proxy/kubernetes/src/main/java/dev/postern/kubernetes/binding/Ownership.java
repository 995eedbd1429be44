package dev.postern.kubernetes.binding;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A Pod's owner references, and the rules that lead from them to its template. Admission and the
 * node's proxy share these rules, so both resolve a Pod to the same template.
 *
 * @param hashLabel chooses the Pod's NetworkPolicy
 */
public record Ownership(List<Owner> sandboxes, @Nullable String hashLabel) {
  public record Owner(String name, String uid) {}

  /**
   * The fields of a Sandbox that the rules depend on.
   *
   * @param managed a claim or a warm pool owns the Sandbox, so a template is required
   */
  public record Sandbox(
      String uid, @Nullable String template, @Nullable String claim, boolean managed) {
    public static Sandbox read(JsonNode sandbox) {
      JsonNode metadata = sandbox.path("metadata");
      String group = "extensions.agents.x-k8s.io/";
      List<Owner> claims = owners(metadata, group, "SandboxClaim");
      return new Sandbox(
          metadata.path("uid").asText(),
          metadata.path("annotations").path(Names.TEMPLATE_REF).textValue(),
          claims.isEmpty() ? null : claims.get(0).name(),
          !claims.isEmpty() || !owners(metadata, group, "SandboxWarmPool").isEmpty());
    }

    /** The Sandbox's template, or null. {@code owner} is the Pod's reference to this Sandbox. */
    public @Nullable String templateFor(Owner owner) throws Refused {
      if (!uid.equals(owner.uid())) {
        throw refused(
            "The Pod's owner, Sandbox %s, has been replaced: it does not exist with that UID."
                .formatted(owner.name()));
      }
      if (template == null && managed) {
        throw refused("The Pod's Sandbox belongs to a claim or a pool, but names no template.");
      }
      return template;
    }
  }

  public static Ownership of(JsonNode pod) {
    JsonNode metadata = pod.path("metadata");
    return new Ownership(
        owners(metadata, "agents.x-k8s.io/", "Sandbox"),
        metadata.path("labels").path(Names.TEMPLATE_HASH).textValue());
  }

  /** Null for an ordinary Pod. */
  public @Nullable Owner sandbox() throws Refused {
    if (sandboxes.size() > 1) {
      throw refused("Several Sandboxes own the Pod. Give it one.");
    }
    return sandboxes.isEmpty() ? null : sandboxes.get(0);
  }

  /** The Pod must be under the NetworkPolicy of the template whose policy it gets. */
  public void checkLabel(@Nullable String template) throws Refused {
    if (template == null && hashLabel != null) {
      throw refused(
          "The label %s is only for the Pods of a Sandbox that names a template, and this Pod has no Sandbox that does."
              .formatted(Names.TEMPLATE_HASH));
    }
    if (template != null && !Names.templateHash(template).equals(hashLabel)) {
      throw refused(
          "The label %s disagrees with the Sandbox's template, %s. It must be %s."
              .formatted(Names.TEMPLATE_HASH, template, Names.templateHash(template)));
    }
  }

  private static List<Owner> owners(JsonNode metadata, String group, String kind) {
    List<Owner> owners = new ArrayList<>();
    for (JsonNode owner : metadata.path("ownerReferences")) {
      if (owner.path("apiVersion").asText().startsWith(group)
          && owner.path("kind").asText().equals(kind)) {
        owners.add(new Owner(owner.path("name").asText(), owner.path("uid").asText()));
      }
    }
    return List.copyOf(owners);
  }

  static Refused refused(String detail) {
    return new Refused(Reason.UNKNOWN_CLIENT, detail);
  }
}
