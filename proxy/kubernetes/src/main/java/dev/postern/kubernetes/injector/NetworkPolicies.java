package dev.postern.kubernetes.injector;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.refusal.Refused;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.binding.Names;
import dev.postern.kubernetes.binding.Topology;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The network rules that leave a Pod no way out but a proxy. */
final class NetworkPolicies {
  static final String ORDINARY = "postern-egress";
  static final String TEMPLATES = "postern-egress-templates";

  /**
   * A template's own policy replaces the stock one, and with it this rule. The Python router has
   * the first label, and the Go router the second.
   */
  private static final String FROM_ROUTER =
      """
      {"from": [{
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "agent-sandbox-system"}},
        "podSelector": {"matchLabels": {"app": "sandbox-router"}}}, {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "agent-sandbox-system"}},
        "podSelector": {"matchLabels": {"app.kubernetes.io/name": "sandbox-router"}}}]}
      """;

  /** A sidecar dials origins and Vault itself. Some networks match no Pod by an ipBlock. */
  private static final String TO_ALL_BUT_LINK_LOCAL =
      """
      {"to": [
        {"ipBlock": {"cidr": "0.0.0.0/0", "except": ["169.254.0.0/16"]}},
        {"ipBlock": {"cidr": "::/0", "except": ["fe80::/10"]}},
        {"namespaceSelector": {}}]}
      """;

  private static final String TO_DNS =
      """
      {"ports": [{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 53}]}
      """;

  private record Port(String protocol, int number) {
    boolean isExactly(JsonNode port) {
      return port.path("port").asInt() == number
          && port.path("endPort").asInt(number) == number
          && port.path("protocol").asText("TCP").equals(protocol);
    }
  }

  private final ProxyService proxy;
  private final List<Port> proxyPorts = new ArrayList<>();

  NetworkPolicies(ProxyService proxy) {
    this.proxy = proxy;
    proxyPorts.add(new Port("TCP", proxy.port()));
    ProxyService.TransparentPorts more = proxy.transparent();
    if (more != null) {
      proxyPorts.add(new Port("TCP", more.https()));
      proxyPorts.add(new Port("TCP", more.http()));
      proxyPorts.add(new Port("UDP", more.dns()));
      proxyPorts.add(new Port("TCP", more.dns()));
    }
  }

  ObjectNode forOrdinaryPods() {
    ObjectNode spec = closed("DoesNotExist");
    spec.putArray("egress").add(toProxy());
    return spec;
  }

  /** Allows nothing. Without it, a Pod is open before its template's policy is made, and after. */
  ObjectNode underTemplates() {
    return closed("Exists");
  }

  /** Fills in a template's networkPolicy and its egress rules, where they are missing. */
  void fill(ObjectNode spec, Topology topology) {
    if (!spec.hasNonNull("networkPolicy")) {
      spec.putObject("networkPolicy").putArray("ingress").add(KubeJson.parse(FROM_ROUTER));
    }
    if (spec.path("networkPolicy") instanceof ObjectNode policy && !policy.hasNonNull("egress")) {
      ArrayNode egress = policy.putArray("egress");
      if (topology == Topology.SIDECAR) {
        egress.add(KubeJson.parse(TO_ALL_BUT_LINK_LOCAL)).add(KubeJson.parse(TO_DNS));
      } else {
        egress.add(toProxy());
      }
    }
  }

  void check(JsonNode template, Topology topology) throws Refused {
    JsonNode spec = template.path("spec");
    String subject = "SandboxTemplate " + KubeJson.name(template);
    if (!spec.path("networkPolicyManagement").asText("Managed").equals("Managed")) {
      throw AdmissionRequest.refusal(
          subject
              + " is Unmanaged, so Postern cannot tell that its Pods have no way round the proxy. Write spec.networkPolicyManagement: Managed.");
    }
    if (!spec.hasNonNull("networkPolicy")) {
      throw AdmissionRequest.refusal(
          subject
              + " has no spec.networkPolicy, and the stock one is open to the internet. Update it, and Postern fills one in:"
              + " kubectl annotate --overwrite sandboxtemplate %s updated=\"$(date)\""
                  .formatted(KubeJson.name(template)));
    }
    JsonNode egress = spec.path("networkPolicy").path("egress");
    for (int i = 0; topology == Topology.NODE && i < egress.size(); i++) {
      if (!reachesOnlyProxy(egress.path(i))) {
        throw AdmissionRequest.refusal(
            ("%s is open: spec.networkPolicy.egress[%d] reaches more than the proxy. List hosts in the annotation %s,"
                    + " and remove egress (Postern fills it in) or write egress: [%s]")
                .formatted(subject, i, Names.ALLOW, toProxy()));
      }
    }
  }

  /** A warning for a node template whose egress lacks the ports of transparent mode. */
  Optional<String> transparencyAdvice(String namespace, JsonNode template) {
    List<JsonNode> open = new ArrayList<>();
    template
        .at("/spec/networkPolicy/egress")
        .forEach(rule -> rule.path("ports").forEach(open::add));
    if (proxy.transparent() == null
        || proxyPorts.stream().allMatch(port -> open.stream().anyMatch(port::isExactly))) {
      return Optional.empty();
    }
    return Optional.of(
        ("The template's egress lacks Postern's transparent ports. To have it filled in: kubectl -n %s patch"
                + " sandboxtemplate %s --type=merge -p '{\"spec\":{\"networkPolicy\":{\"egress\":null}}}'")
            .formatted(namespace, KubeJson.name(template)));
  }

  /** An empty list of peers or of ports means all of them. */
  private boolean reachesOnlyProxy(JsonNode rule) {
    List<JsonNode> peers = KubeJson.items(rule.path("to"));
    List<JsonNode> ports = KubeJson.items(rule.path("ports"));
    return !peers.isEmpty()
        && peers.stream().allMatch(this::isProxy)
        && !ports.isEmpty()
        && ports.stream().allMatch(this::isProxyPort);
  }

  private boolean isProxy(JsonNode peer) {
    return !peer.has("ipBlock")
        && requires(peer.path("namespaceSelector"), namespaceLabel())
        && requires(peer.path("podSelector"), proxy.podLabels());
  }

  private boolean isProxyPort(JsonNode port) {
    return proxyPorts.stream().anyMatch(ours -> ours.isExactly(port));
  }

  /** Whatever else a selector says only narrows it. */
  private static boolean requires(JsonNode selector, Map<String, String> labels) {
    return labels.entrySet().stream()
        .allMatch(
            label ->
                label
                    .getValue()
                    .equals(selector.path("matchLabels").path(label.getKey()).textValue()));
  }

  private ObjectNode toProxy() {
    ObjectNode rule = KubeJson.JSON.createObjectNode();
    ObjectNode peer = rule.putArray("to").addObject();
    namespaceLabel().forEach(peer.putObject("namespaceSelector").putObject("matchLabels")::put);
    proxy.podLabels().forEach(peer.putObject("podSelector").putObject("matchLabels")::put);
    ArrayNode ports = rule.putArray("ports");
    proxyPorts.forEach(
        port -> ports.addObject().put("protocol", port.protocol()).put("port", port.number()));
    return rule;
  }

  private Map<String, String> namespaceLabel() {
    return Map.of("kubernetes.io/metadata.name", proxy.namespace());
  }

  private static ObjectNode closed(String hashLabel) {
    ObjectNode spec = KubeJson.JSON.createObjectNode();
    spec.putObject("podSelector")
        .putArray("matchExpressions")
        .addObject()
        .put("key", Names.TEMPLATE_HASH)
        .put("operator", hashLabel);
    spec.putArray("policyTypes").add("Egress");
    return spec;
  }
}
