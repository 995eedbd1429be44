package dev.postern.cluster;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.kit.KubeApi;
import dev.postern.kit.Tenant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Stands in for agent-sandbox's controller. It makes the writes that version 0.5.6 makes and that
 * Postern's admission sees, and notes each change of a label that is refused.
 */
final class SandboxController implements Runnable {
  static final String HASH = "agents.x-k8s.io/sandbox-template-ref-hash";

  final Set<String> refusals = ConcurrentHashMap.newKeySet();

  /** The Pods whose label it has tried to change. */
  final Set<String> relabelled = ConcurrentHashMap.newKeySet();

  private final Set<String> done = new HashSet<>();

  @Override
  public void run() {
    Map<String, JsonNode> templates = byName("sandboxtemplates");
    Map<String, JsonNode> pools = byName("sandboxwarmpools");
    Map<String, JsonNode> pods = byName("pods");
    List<JsonNode> sandboxes = Api.list("sandboxes");
    templates.values().forEach(this::confine);
    for (JsonNode pool : pools.values()) {
      JsonNode template = templates.get(Api.namespace(pool) + "/" + templateOf(pool));
      if (template != null
          && ownedBy(pool, sandboxes).count() < pool.at("/spec/replicas").asInt()) {
        Api.create(Api.namespace(pool), "sandboxes", sandboxOf(pool, template));
      }
    }
    for (JsonNode claim : Api.list("sandboxclaims")) {
      JsonNode pool =
          pools.get(Api.namespace(claim) + "/" + claim.at("/spec/warmPoolRef/name").asText());
      if (pool != null) {
        serve(claim, pool, sandboxes, pods);
      }
    }
    sandboxes.forEach(sandbox -> keepPod(sandbox, pods.get(key(sandbox))));
  }

  private void confine(JsonNode template) {
    if (template.at("/spec/networkPolicy") instanceof ObjectNode rules && done.add(uid(template))) {
      ObjectNode spec = rules.deepCopy();
      spec.putObject("podSelector")
          .putObject("matchLabels")
          .put(HASH, Tenant.hash(Api.name(template)));
      spec.putArray("policyTypes").add("Ingress").add("Egress");
      Api.create(
          Api.namespace(template),
          "networkpolicies",
          "metadata: {name: %s-network-policy}\nspec: %s".formatted(Api.name(template), spec));
    }
  }

  private void serve(
      JsonNode claim, JsonNode pool, List<JsonNode> sandboxes, Map<String, JsonNode> pods) {
    JsonNode own = ownedBy(claim, sandboxes).findFirst().orElse(null);
    if (own == null) {
      ownedBy(pool, sandboxes)
          .findFirst()
          .ifPresent(
              warm ->
                  Api.patch(
                      warm,
                      "sandboxes",
                      "{'metadata': {'ownerReferences': [" + owner(claim) + "]}}"));
      return;
    }
    relabel(own, "sandboxes", Tenant.hash(templateOf(pool)));
    JsonNode pod = pods.get(key(own));
    if (pod != null
        && pod.at("/status/containerStatuses/0/ready").asBoolean()
        && !claim.has("status")) {
      String status =
          "{'sandbox': {'name': '%s'}, 'conditions': [{'type': 'Ready', 'status': 'True'}]}";
      Api.patch(claim, "sandboxclaims", "{'status': " + status.formatted(Api.name(own)) + "}");
    }
  }

  private void keepPod(JsonNode sandbox, JsonNode pod) {
    String hash = sandbox.at("/metadata/ownerReferences").isEmpty() ? null : label(sandbox);
    if (pod == null) {
      Api.create(
          Api.namespace(sandbox),
          "pods",
          "metadata: {name: %s, labels: {%s}, ownerReferences: [%s]}\nspec: %s"
              .formatted(
                  Api.name(sandbox),
                  hash == null ? "" : HASH + ": '" + hash + "'",
                  owner(sandbox),
                  sandbox.at("/spec/podTemplate/spec")));
    } else if (done.add(uid(pod) + pod.at("/metadata/resourceVersion") + hash)) {
      relabel(pod, "pods", hash);
    }
  }

  private void relabel(JsonNode object, String resource, String hash) {
    if (!Objects.equals(label(object), hash)) {
      KubeApi.Answer answer =
          Api.patch(
              object,
              resource,
              "{'metadata': {'labels': {'%s': %s}}}"
                  .formatted(HASH, hash == null ? "null" : "'" + hash + "'"));
      if (answer.status() == 403) {
        refusals.add(answer.refusal());
      }
      relabelled.add(resource + "/" + key(object));
    }
  }

  private static String sandboxOf(JsonNode pool, JsonNode template) {
    return """
        apiVersion: agents.x-k8s.io/v1beta1
        kind: Sandbox
        metadata:
          generateName: %s-
          labels: {%s: '%s'}
          annotations: {agents.x-k8s.io/sandbox-template-ref: %s}
          ownerReferences: [%s]
        spec: {podTemplate: %s}
        """
        .formatted(
            Api.name(pool),
            HASH,
            Tenant.hash(Api.name(template)),
            Api.name(template),
            owner(pool),
            template.at("/spec/podTemplate"));
  }

  private static Stream<JsonNode> ownedBy(JsonNode owner, List<JsonNode> objects) {
    return objects.stream()
        .filter(object -> object.at("/metadata/ownerReferences/0/uid").asText().equals(uid(owner)));
  }

  private static String owner(JsonNode object) {
    return "{\"apiVersion\": %s, \"kind\": %s, \"name\": \"%s\", \"uid\": \"%s\", \"controller\": true}"
        .formatted(object.path("apiVersion"), object.path("kind"), Api.name(object), uid(object));
  }

  private static Map<String, JsonNode> byName(String resource) {
    return Api.list(resource).stream()
        .collect(Collectors.toMap(SandboxController::key, object -> object));
  }

  private static String templateOf(JsonNode pool) {
    return pool.at("/spec/sandboxTemplateRef/name").asText();
  }

  private static String label(JsonNode object) {
    return object.at("/metadata/labels").path(HASH).textValue();
  }

  private static String key(JsonNode object) {
    return Api.namespace(object) + "/" + Api.name(object);
  }

  private static String uid(JsonNode object) {
    return object.at("/metadata/uid").asText();
  }
}
