package dev.postern.kubernetes.injector;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.refusal.Refused;
import dev.postern.kubernetes.api.ApiReader;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.binding.Binding;
import dev.postern.kubernetes.binding.Names;
import dev.postern.kubernetes.binding.Topology;
import dev.postern.kubernetes.sidecar.SidecarPod;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** Decides on SandboxTemplates: when they are applied, and again for each of their Pods. */
final class TemplateAdmission {
  private final InjectorSettings settings;
  private final Supplier<PolicySet> policies;
  private final ApiReader cluster;
  private final NetworkPolicies network;

  TemplateAdmission(InjectorSettings settings, Supplier<PolicySet> policies, ApiReader cluster) {
    this.settings = settings;
    this.policies = policies;
    this.cluster = cluster;
    network = new NetworkPolicies(settings.proxy());
  }

  void mutate(AdmissionRequest review) throws Refused {
    ObjectNode filled = review.object().deepCopy();
    try {
      network.fill(filled.withObjectProperty("spec"), topology(filled));
      check(review.namespace(), filled, review.warnings());
    } catch (Refused e) {
      // An update that changes none of Postern's fields passes unmodified, here and in validate.
      if (changesNothingOfOurs(review)) {
        return;
      }
      throw e;
    }
    review.object().setAll(filled);
  }

  void validate(AdmissionRequest review) throws Refused {
    if (changesNothingOfOurs(review)) {
      return;
    }
    ObjectNode template = review.object();
    ObjectNode old = review.old();
    if (old != null && isSidecar(old) != (topology(template) == Topology.SIDECAR)) {
      throw AdmissionRequest.refusal(
          Names.TOPOLOGY
              + " cannot be changed: running Pods would keep the old one. Make a new template.");
    }
    Binding binding = check(review.namespace(), template, review.warnings());
    if (old == null && binding.topology() == Topology.SIDECAR) {
      refusePodsWithoutSidecar(review.namespace(), KubeJson.name(template));
    }
    if (template.path("spec").path("networkPolicy").path("egress").isEmpty()) {
      review
          .warnings()
          .add(
              "spec.networkPolicy.egress is empty, so not even the proxy has a way. Remove it to have it filled in.");
    }
    if (KubeJson.annotations(template.path("spec").path("podTemplate")).keySet().stream()
        .anyMatch(TemplateAdmission::isOurs)) {
      review
          .warnings()
          .add(
              "postern/ annotations in spec.podTemplate have no effect. Move them to the template's own metadata.");
    }
  }

  /** Returns the template's binding, if that is permitted and its Pods cannot bypass the proxy. */
  Binding check(String namespace, JsonNode template, Set<String> warnings) throws Refused {
    Binding binding = bind(namespace, KubeJson.annotations(template));
    JsonNode pod = template.path("spec").path("podTemplate");
    NetworkBypassChecks.refuse(pod);
    if (binding.topology() == Topology.SIDECAR) {
      if (!settings.sidecar().namespaces().contains(namespace)) {
        throw AdmissionRequest.refusal(
            "Namespace %s may not use the sidecar topology. Remove %s, or have the namespace listed in the chart's sidecar.namespaces."
                .formatted(namespace, Names.TOPOLOGY));
      }
      SidecarPod.checkTemplate(pod);
    }
    network.check(template, binding.topology());
    if (binding.topology() == Topology.NODE) {
      network.transparencyAdvice(namespace, template).ifPresent(warnings::add);
    }
    return binding;
  }

  Binding bind(String namespace, Map<String, String> annotations) throws Refused {
    Binding binding = Binding.of(namespace, annotations, settings.defaultPolicies());
    binding.check(namespace, policies.get());
    return binding;
  }

  /** NetworkPolicies select by a 32-bit hash, which two names can share. */
  void refuseHashCollision(String namespace, String template) throws Refused {
    if (!settings.sidecar().namespaces().contains(namespace)) {
      return;
    }
    for (JsonNode other : cluster.list(Kind.TEMPLATE, namespace, "")) {
      if (isSidecar(other)
          && Names.templateHash(KubeJson.name(other)).equals(Names.templateHash(template))) {
        throw AdmissionRequest.refusal(
            "SandboxTemplate %s has the same name hash as the sidecar template %s, whose wider egress its Pods would get. Rename one."
                .formatted(template, KubeJson.name(other)));
      }
    }
  }

  static boolean isSidecar(JsonNode template) {
    return KubeJson.annotations(template)
        .getOrDefault(Names.TOPOLOGY, "")
        .strip()
        .equals("sidecar");
  }

  /** Without this, deleting and recreating a template would change its running Pods' topology. */
  private void refusePodsWithoutSidecar(String namespace, String template) throws Refused {
    for (JsonNode pod :
        cluster.list(
            Kind.POD,
            namespace,
            "labelSelector=" + Names.TEMPLATE_HASH + "%3D" + Names.templateHash(template))) {
      if (!SidecarPod.isOurs(pod.path("spec").path("initContainers").path(0))) {
        throw AdmissionRequest.refusal(
            "Pod %s has no sidecar, and would get this template's wider egress. Delete it first, or choose another name."
                .formatted(KubeJson.name(pod)));
      }
    }
  }

  /** Such an update, like a finalizer's removal, must pass even if the template is invalid. */
  private static boolean changesNothingOfOurs(AdmissionRequest review) {
    ObjectNode old = review.old();
    return old != null
        && old.path("spec").equals(review.object().path("spec"))
        && ourAnnotations(old).equals(ourAnnotations(review.object()));
  }

  private static Map<String, String> ourAnnotations(JsonNode template) {
    Map<String, String> annotations = KubeJson.annotations(template);
    annotations.keySet().removeIf(key -> !isOurs(key));
    return annotations;
  }

  private static boolean isOurs(String annotation) {
    return annotation.regionMatches(true, 0, "postern/", 0, "postern/".length());
  }

  private static Topology topology(JsonNode template) throws Refused {
    return Binding.topology(KubeJson.annotations(template).get(Names.TOPOLOGY));
  }
}
