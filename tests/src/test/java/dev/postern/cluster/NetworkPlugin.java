package dev.postern.cluster;

import static dev.postern.kit.Steps.unchecked;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * Stands in for a plugin that enforces NetworkPolicy. It knows only IPv4 egress, and it closes a
 * new Pod only once the kubelet has reported its address.
 */
final class NetworkPlugin implements Runnable {
  private String loaded = "";

  @Override
  public void run() {
    List<JsonNode> pods =
        Api.list("pods").stream()
            .filter(
                pod ->
                    !address(pod).isEmpty()
                        && pod.at("/status/phase").asText().matches("Pending|Running"))
            .toList();
    List<JsonNode> policies = Api.list("networkpolicies");
    StringBuilder rules = new StringBuilder();
    for (JsonNode pod : pods) {
      List<JsonNode> own =
          policies.stream()
              .filter(policy -> Api.namespace(policy).equals(Api.namespace(pod)))
              .filter(policy -> selects(policy.at("/spec/podSelector"), pod.at("/metadata/labels")))
              .toList();
      String from = "ip saddr " + address(pod);
      own.stream()
          .flatMap(policy -> policy.at("/spec/egress").valueStream())
          .flatMap(rule -> matches(rule, pods))
          .forEach(match -> rules.append(from + match + " accept\n"));
      rules.append(own.isEmpty() ? "" : from + " drop\n");
    }
    // After kube-proxy has mapped a Service's address, and before the packet is routed.
    String table =
        "table ip plugin\nflush table ip plugin\ntable ip plugin {\nchain egress {\n"
            + "type filter hook prerouting priority 0\nct state established,related accept\n"
            + rules
            + "}\n}\n";
    if (!table.equals(loaded)) {
      unchecked(() -> Files.writeString(Path.of("/run/plugin.nft"), table));
      Shell.sh("nft -f /run/plugin.nft");
      loaded = table;
    }
  }

  private static Stream<String> matches(JsonNode rule, List<JsonNode> pods) {
    List<String> ports =
        rule.path("ports")
            .valueStream()
            .map(
                port ->
                    " "
                        + port.path("protocol").asText().toLowerCase(Locale.ROOT)
                        + " dport "
                        + port.path("port"))
            .toList();
    Stream<String> peers =
        rule.has("to")
            ? rule.path("to").valueStream().flatMap(peer -> addresses(peer, pods))
            : Stream.of("");
    return peers.flatMap(
        peer -> ports.isEmpty() ? Stream.of(peer) : ports.stream().map(port -> peer + port));
  }

  private static Stream<String> addresses(JsonNode peer, List<JsonNode> pods) {
    if (peer.has("ipBlock")) {
      String except =
          peer.at("/ipBlock/except")
              .valueStream()
              .map(range -> " ip daddr != " + range.asText())
              .collect(joining());
      return Stream.of(peer.at("/ipBlock/cidr").asText())
          .filter(range -> !range.contains(":"))
          .map(range -> " ip daddr " + range + except);
    }
    return pods.stream()
        .filter(pod -> selects(peer.path("podSelector"), pod.at("/metadata/labels")))
        .filter(
            pod ->
                selects(
                    peer.path("namespaceSelector"),
                    JsonNodeFactory.instance
                        .objectNode()
                        .put("kubernetes.io/metadata.name", Api.namespace(pod))))
        .map(pod -> " ip daddr " + address(pod));
  }

  private static boolean selects(JsonNode selector, JsonNode labels) {
    return selector
            .path("matchLabels")
            .propertyStream()
            .allMatch(label -> label.getValue().equals(labels.get(label.getKey())))
        && selector
            .path("matchExpressions")
            .valueStream()
            .allMatch(
                test ->
                    labels.has(test.path("key").asText())
                        == test.path("operator").asText().equals("Exists"));
  }

  private static String address(JsonNode pod) {
    return pod.at("/status/podIP").asText();
  }
}
