package dev.postern.app.config;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.ResourceQuery;
import dev.postern.kubernetes.binding.DefaultPolicies;
import dev.postern.kubernetes.binding.Names;
import dev.postern.kubernetes.node.NodeSettings;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads {@code kubernetes} and {@code sidecar}, which each take the place of {@code clients}. */
record KubernetesSection(@Nullable NodeSettings node, @Nullable Path sidecarTemplates) {

  static KubernetesSection read(YamlMap top, Map<String, String> environment) {
    var ways = Stream.of("kubernetes", "sidecar", "clients").filter(top::has).toList();
    if (ways.size() > 1) {
      top.get(ways.get(1))
          .problem(
              "\"%s\" and \"%s\" both say who is calling (remove one)"
                  .formatted(ways.get(0), ways.get(1)));
    }
    return new KubernetesSection(
        top.has("kubernetes") ? node(top.get("kubernetes"), environment) : null,
        top.get("sidecar").map("templates").require("templates").path());
  }

  private static NodeSettings node(YamlValue section, Map<String, String> environment) {
    YamlMap keys =
        section.map(
            "defaultPolicies", "nodeName", "podWait", "staleAfter", "policyConfigMap", "review");
    InetSocketAddress review = keys.get("review").parse(SocketAddresses::listener);
    if (review != null && !review.getAddress().isLoopbackAddress()) {
      keys.get("review")
          .problem("whoever reaches \"review\" reads every record (write 127.0.0.1:PORT)");
    }
    YamlValue name = keys.get("nodeName");
    String node = requireNonNullElse(name.text(), environment.getOrDefault("NODE_NAME", ""));
    if (node.isEmpty()) {
      name.problem("the node is not named (set nodeName, or NODE_NAME from spec.nodeName)");
    } else if (!Names.isName(node)) {
      name.problem("\"" + node + "\" is not a node's name (write it as kubectl get nodes does)");
    }
    return new NodeSettings(
        node,
        defaults(keys.get("defaultPolicies")),
        duration(keys.get("podWait"), Duration.ofSeconds(5), 1),
        duration(keys.get("staleAfter"), Duration.ofMinutes(5), 60),
        configMap(keys.get("policyConfigMap")),
        review);
  }

  static @Nullable ResourceQuery configMap(YamlValue value) {
    return value.parse(
        text -> {
          String[] parts = text.split("/", -1);
          if (parts.length != 2 || !Names.isName(parts[0]) || !Names.isName(parts[1])) {
            throw Refused.badRequest("write NAMESPACE/NAME");
          }
          return ResourceQuery.named(Kind.CONFIG_MAP, parts[0], parts[1]);
        });
  }

  private static DefaultPolicies defaults(YamlValue section) {
    Map<String, String> byNamespace = new HashMap<>();
    section
        .entries()
        .forEach(
            (namespace, value) -> {
              String policy = value.text();
              if (!namespace.equals("*") && !Names.isName(namespace)) {
                value.problem("\"" + namespace + "\" is not a namespace (name one, or \"*\")");
              } else if (policy != null) {
                byNamespace.put(namespace, policy);
              }
            });
    return new DefaultPolicies(byNamespace);
  }

  private static Duration duration(YamlValue value, Duration absent, int maxMinutes) {
    Duration duration = requireNonNullElse(value.duration(), absent);
    if (duration.compareTo(Duration.ofMinutes(maxMinutes)) > 0) {
      value.problem("\"" + value.text() + "\" is too long (write at most " + maxMinutes + "m)");
    }
    return duration;
  }
}
