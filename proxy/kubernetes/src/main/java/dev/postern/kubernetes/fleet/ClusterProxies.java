package dev.postern.kubernetes.fleet;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.postern.control.live.ControlException;
import dev.postern.control.live.ControlJson;
import dev.postern.control.live.GrantEntry;
import dev.postern.control.service.HttpService.Reply;
import dev.postern.control.service.Proxies;
import dev.postern.control.service.RawHttp;
import dev.postern.kubernetes.api.ApiObjects;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.binding.Names;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The control API's calls, answered for a whole cluster through its objects and its nodes. */
public final class ClusterProxies implements Proxies {
  private static final Pattern REVOKE = Pattern.compile("DELETE /v1/grants/([^/:]+):([^/:]+)");
  private static final Pattern ANSWER =
      Pattern.compile("POST /v1/approvals/([^/]+)/(approve|reject)");
  private static final Duration TAKE_UP = Duration.ofSeconds(10);

  /** The console asks each proxy every second, through the API server. */
  private static final int MAX_FOLLOWED_PROXIES = 50;

  private final NodeProxies nodes;
  private final ApiObjects api;
  private final String namespace;
  private @Nullable String incomplete;

  /** {@code namespace} is that of the sandboxes, or empty for all. */
  public ClusterProxies(NodeProxies nodes, String namespace) {
    this.nodes = nodes;
    this.namespace = namespace;
    api = nodes.api();
  }

  @Override
  public ArrayNode list(String target) throws ControlException {
    ArrayNode all = ControlJson.MAPPER.createArrayNode();
    try {
      switch (target) {
        case "/v1/clients" -> {}
        case "/v1/grants" ->
            api.list(Kind.GRANT, namespace, "").stream()
                .map(GrantObjects::entryOf)
                .filter(
                    grant ->
                        Instant.now().isBefore(grant.expires()) && !Objects.equals(grant.uses(), 0))
                .forEach(grant -> all.add(ControlJson.MAPPER.<JsonNode>valueToTree(grant)));
        case "/v1/approvals" ->
            api.list(Kind.APPROVAL, namespace, "").stream()
                .filter(object -> !object.path("spec").has("decision"))
                .forEach(object -> all.add(question(object)));
        default -> fromNodes(target).forEach(items -> items.forEach(all::add));
      }
    } catch (KubernetesClientException e) {
      throw failure(e);
    }
    return all;
  }

  @Override
  public JsonNode change(String method, String target, String body) throws ControlException {
    String call = method + " " + target;
    Matcher revoke = REVOKE.matcher(call);
    Matcher answer = ANSWER.matcher(call);
    try {
      if (call.equals("POST /v1/grants")) {
        return grant(body);
      } else if (revoke.matches()) {
        return revoke(revoke.group(1), revoke.group(2));
      } else if (answer.matches()) {
        return answer(answer.group(1), answer.group(2).equals("approve"), body);
      }
    } catch (KubernetesClientException e) {
      throw failure(e);
    }
    throw ControlException.notFound(
        target.startsWith("/v1/grants/")
            ? "in a cluster, a grant's id is NAMESPACE:NAME"
            : "in a cluster, the clients are Pods");
  }

  @Override
  public void tellAll(String target, String body) {
    // No sandbox of the cluster reaches this machine's loopback, so no port needs reserving.
  }

  @Override
  public void requireAllAnswered() throws ControlException {
    if (incomplete != null) {
      throw new ControlException(503, incomplete);
    }
  }

  /** One who may not read the nodes' records can still answer and revoke. */
  private List<JsonNode> fromNodes(String target) {
    try {
      List<NodeProxies.Pod> pods = nodes.pods();
      if (pods.size() > MAX_FOLLOWED_PROXIES) {
        throw new ControlException(
            503, "there are too many nodes to follow their records; give --node");
      }
      var results = nodes.onEach(pods, pod -> RawHttp.json(nodes.call(pod, "GET", target, "")));
      incomplete = results.failures().isEmpty() ? null : unanswered(results);
      return results.answers();
    } catch (ControlException e) {
      incomplete = e.getMessage();
      return List.of();
    }
  }

  /** Only the proxy that made the denial knows it. It says what to grant, and changes nothing. */
  private JsonNode grant(String body) throws ControlException {
    var results =
        nodes.onEach(nodes.pods(), pod -> nodes.call(pod, "POST", "/v1/grant-drafts", body));
    Optional<Reply> known =
        results.answers().stream().filter(reply -> reply.status() != 404).findFirst();
    if (known.isEmpty() && !results.failures().isEmpty()) {
      throw new ControlException(503, unanswered(results));
    }
    GrantEntry draft =
        ControlJson.MAPPER.convertValue(
            RawHttp.json(known.orElseGet(() -> results.answers().get(0))), GrantEntry.class);
    String podNamespace = draft.client().split("/", 2)[0];
    if (!Names.isName(podNamespace) || !(namespace.isEmpty() || namespace.equals(podNamespace))) {
      throw ControlException.invalid("the denied request came from " + draft.client());
    }
    ObjectNode object = KubeJson.blank(Kind.GRANT, podNamespace, draft.id());
    ObjectNode spec = object.putObject("spec");
    GrantObjects.fill(spec, draft);
    spec.put("for", KubeJson.parse(body).path("for").asText("1h")).remove(List.of("expires", "by"));
    return ControlJson.MAPPER.valueToTree(
        GrantObjects.entryOf(api.create(Kind.GRANT, podNamespace, object)));
  }

  private JsonNode revoke(String inNamespace, String name) throws ControlException {
    ObjectNode object = Names.isName(inNamespace) ? api.get(Kind.GRANT, inNamespace, name) : null;
    if (object == null) {
      throw ControlException.notFound("there is no grant " + inNamespace + ":" + name);
    }
    api.delete(Kind.GRANT, object);
    return ControlJson.MAPPER.valueToTree(GrantObjects.entryOf(object));
  }

  /** The proxy deletes the object when it has the answer. */
  private JsonNode answer(String id, boolean approved, String body) throws ControlException {
    List<JsonNode> found =
        Names.isName(id)
            ? api.list(Kind.APPROVAL, namespace, "fieldSelector=metadata.name%3D" + id)
            : List.of();
    if (found.size() != 1) {
      throw ControlException.notFound(
          found.isEmpty()
              ? "no approval " + id + " is pending"
              : "several namespaces have " + id + "; give --namespace");
    }
    ObjectNode object = found.get(0).deepCopy();
    String inNamespace = KubeJson.namespace(object);
    ObjectNode spec =
        object.withObjectProperty("spec").put("decision", approved ? "Approved" : "Rejected");
    String reason = body.isEmpty() ? "" : KubeJson.parse(body).path("reason").asText("");
    if (!approved && !reason.isBlank()) {
      spec.put("reason", reason);
    }
    if (!api.write(Kind.APPROVAL, inNamespace, object)) {
      throw new ControlException(409, "approval " + id + " has just been answered or changed");
    }
    for (Instant end = Instant.now().plus(TAKE_UP);
        api.get(Kind.APPROVAL, inNamespace, id) != null; ) {
      if (Instant.now().isAfter(end)) {
        throw new ControlException(
            504, "the answer is stored, but no proxy has taken it; the one that asked may be gone");
      }
      Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(200));
    }
    return question(object);
  }

  private static JsonNode question(JsonNode object) {
    ObjectNode question = KubeJson.JSON.createObjectNode();
    if (object.at("/spec/request") instanceof ObjectNode request) {
      question.setAll(request);
    }
    return question
        .put("id", KubeJson.name(object))
        .put("waiting", Instant.now().isBefore(KubeJson.time(object.at("/spec/heldUntil"))));
  }

  private static String unanswered(NodeProxies.Results<?> results) {
    String node = results.failures().firstKey();
    return "nodes that gave no answer: %d; on %s, %s"
        .formatted(results.failures().size(), node, results.failures().get(node));
  }

  private static ControlException failure(KubernetesClientException e) {
    return new ControlException(e.getCode() >= 400 ? e.getCode() : 503, ApiObjects.explain(e));
  }
}
