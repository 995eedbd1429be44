package dev.postern.kubernetes.injector;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.refusal.Refused;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.binding.Names;
import java.util.List;

/** The fields whose change would move a running Pod under another template. */
final class ImmutableFields {
  private ImmutableFields() {}

  static void ofClaim(AdmissionRequest review) throws Refused {
    ObjectNode old = review.old();
    // The last two are how v1alpha1 says it.
    for (String field : List.of("warmPoolRef", "sandboxTemplateRef", "warmpool")) {
      if (old != null
          && !old.path("spec").path(field).equals(review.object().path("spec").path(field))) {
        throw AdmissionRequest.refusal(
            "spec.%s cannot be changed: the running Pod would move under another NetworkPolicy. Make a new claim."
                .formatted(field));
      }
    }
  }

  static void ofSandbox(AdmissionRequest review) throws Refused {
    ObjectNode old = review.old();
    String was = old == null ? null : KubeJson.annotations(old).get(Names.TEMPLATE_REF);
    if (was != null && !was.equals(KubeJson.annotations(review.object()).get(Names.TEMPLATE_REF))) {
      throw AdmissionRequest.refusal(
          "The annotation %s cannot be changed: it chooses the Pod's policy. Make a new Sandbox."
              .formatted(Names.TEMPLATE_REF));
    }
  }
}
