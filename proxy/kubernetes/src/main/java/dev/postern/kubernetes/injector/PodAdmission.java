package dev.postern.kubernetes.injector;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.toolenv.ToolEnvironment;
import dev.postern.kubernetes.api.ApiReader;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.binding.Binding;
import dev.postern.kubernetes.binding.Names;
import dev.postern.kubernetes.binding.Ownership;
import dev.postern.kubernetes.binding.Topology;
import dev.postern.kubernetes.sidecar.SidecarPod;
import java.net.URI;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Mutates and validates Pods. */
final class PodAdmission {
  /** Makes sure that what a Pod of this topology mounts is in its namespace. */
  interface Preparation {
    void prepare(String namespace, Topology topology) throws Refused;
  }

  private static final URI SIDECAR = URI.create("http://127.0.0.1:3128");

  private final InjectorSettings settings;
  private final Supplier<PolicySet> policies;
  private final ApiReader cluster;
  private final TemplateAdmission templates;
  private final Preparation namespaces;
  private final PodOwners owners;

  PodAdmission(
      InjectorSettings settings,
      Supplier<PolicySet> policies,
      ApiReader cluster,
      TemplateAdmission templates,
      Preparation namespaces) {
    this.settings = settings;
    this.policies = policies;
    this.cluster = cluster;
    this.templates = templates;
    this.namespaces = namespaces;
    owners = new PodOwners(cluster);
  }

  void mutate(AdmissionRequest review) throws Refused {
    ObjectNode pod = review.object();
    ObjectNode old = review.old();
    if (old != null) {
      owners.keepLabel(review.namespace(), old, pod);
      PodSettings.extendToDebuggers(old, pod, review.warnings());
      return;
    }
    String template = owners.templateOf(review.namespace(), pod);
    if (template != null
        && (Ownership.of(pod).hashLabel() == null
            || owners.hasControllersLabel(review.namespace(), pod))) {
      PodOwners.label(pod, Names.templateHash(template));
    }
    Binding binding = bind(review, template);
    Map<String, String> placeholders =
        ToolEnvironment.placeholders(
            Optional.ofNullable(policies.get().find(binding.policy())).stream().toList());
    if (template != null && binding.topology() == Topology.SIDECAR) {
      SidecarPod.inject(pod, PodOwners.sandboxName(pod), template, settings.sidecar());
      PodSettings.of(SIDECAR, placeholders).apply(pod, Topology.SIDECAR, review.warnings());
    } else {
      String address = nodeProxyAddress();
      PodSettings.of(nodeProxy(address), placeholders).apply(pod, Topology.NODE, review.warnings());
      if (settings.proxy().transparent() != null) {
        PodSettings.resolveAt(address, pod, review.warnings());
      }
      if (settings.proxy().waitImage() != null) {
        StartupGate.add(pod, settings.proxy().waitImage(), address, settings.proxy().port());
      }
    }
    if (!review.dryRun()) {
      namespaces.prepare(review.namespace(), binding.topology());
    }
  }

  /** Sees the Pod as it will be stored, after every other webhook. */
  void validate(AdmissionRequest review) throws Refused {
    ObjectNode pod = review.object();
    ObjectNode old = review.old();
    if (old != null) {
      owners.checkUpdate(review.namespace(), old, pod);
      NetworkBypassChecks.refuseAdded(KubeJson.annotations(old), pod);
      SidecarPod.checkUpdate(old, pod);
      return;
    }
    String template = owners.templateOf(review.namespace(), pod);
    Binding binding = bind(review, template);
    if (template != null && binding.topology() == Topology.SIDECAR) {
      SidecarPod.checkInjected(pod, PodOwners.sandboxName(pod), template, settings.sidecar());
      return;
    }
    SidecarPod.checkWithout(pod);
    for (JsonNode container : pod.path("spec").path("initContainers")) {
      if (SidecarPod.isOurs(container)) {
        throw AdmissionRequest.refusal(
            "The init container name %s is kept for Postern's sidecar. Choose another."
                .formatted(container.path("name").asText()));
      }
    }
    if (template != null) {
      templates.refuseHashCollision(review.namespace(), template);
    }
  }

  private Binding bind(AdmissionRequest review, @Nullable String template) throws Refused {
    String namespace = review.namespace();
    JsonNode pod = review.object();
    NetworkBypassChecks.refuse(pod);
    Ownership.of(pod).checkLabel(template);
    if (template == null) {
      return templates.bind(namespace, Map.of());
    }
    JsonNode found = cluster.get(Kind.TEMPLATE, namespace, template);
    if (found == null) {
      throw AdmissionRequest.refusal(
          "The Sandbox's template, %s, does not exist in namespace %s."
              .formatted(template, namespace));
    }
    return templates.check(namespace, found, review.warnings());
  }

  /** An address and not a name, since a sandbox that could ask DNS could leak through it. */
  private String nodeProxyAddress() throws Refused {
    ProxyService proxy = settings.proxy();
    String address = proxy.address();
    if (address == null) {
      JsonNode service = cluster.get(Kind.SERVICE, proxy.namespace(), proxy.service());
      address = service == null ? "" : service.path("spec").path("clusterIP").asText();
      if (address.isEmpty() || address.equals("None")) {
        throw AdmissionRequest.refusal(
            "Postern's Service %s/%s is missing or has no ClusterIP."
                .formatted(proxy.namespace(), proxy.service()));
      }
    }
    return address;
  }

  private URI nodeProxy(String address) {
    return URI.create(
        "http://"
            + (address.contains(":") ? "[" + address + "]" : address)
            + ":"
            + settings.proxy().port());
  }
}
