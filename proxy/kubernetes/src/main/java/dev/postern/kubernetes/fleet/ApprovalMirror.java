package dev.postern.kubernetes.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.control.live.Actor;
import dev.postern.control.live.ApprovalQueue;
import dev.postern.control.live.ControlException;
import dev.postern.control.live.ControlJson;
import dev.postern.control.live.PendingApproval;
import dev.postern.core.identity.Client;
import dev.postern.kubernetes.api.ApiObjects;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Shows each of a node proxy's open questions as an EgressApproval, and takes the answer from it.
 * Only the object that this proxy made counts, so none can be swapped for one that looks harmless.
 */
final class ApprovalMirror {
  private static final Logger LOG = LoggerFactory.getLogger(ApprovalMirror.class);

  /** A sandbox chooses this text, and the API server's store is small. */
  private static final int MAX_BODY_CHARS = 8 * 1024;

  private static final int MAX_OBJECT_BYTES = 64 * 1024;
  private static final Duration RETRY_AFTER = Duration.ofSeconds(3);
  private static final Duration ORPHANED_AFTER = Duration.ofHours(1);
  private static final Actor KUBERNETES = new Actor("Kubernetes", null);

  private final Instant started = Instant.now();
  private final String node;
  private final ApprovalQueue queue;
  private final Duration askTimeout;
  private final ApiObjects api;

  /** The objects that this proxy made, by their approvals' ids. */
  private final Map<String, ObjectNode> posted = new HashMap<>();

  /** When the API server may next be called about each question. */
  private final Map<String, Instant> nextCall = new HashMap<>();

  ApprovalMirror(String node, ApprovalQueue queue, Duration askTimeout, ApiObjects api) {
    this.node = node;
    this.queue = queue;
    this.askTimeout = askTimeout;
    this.api = api;
  }

  void sync(List<ObjectNode> objects, Map<String, Client> pods) {
    Map<String, ObjectNode> byUid = new HashMap<>();
    objects.forEach(object -> byUid.put(KubeJson.uid(object), object));
    posted.forEach((id, own) -> takeAnswer(id, byUid.remove(KubeJson.uid(own))));

    Map<String, PendingApproval> open = new LinkedHashMap<>();
    queue.list().forEach(question -> open.put(question.id(), question));
    nextCall.keySet().retainAll(open.keySet());
    for (String id : Set.copyOf(posted.keySet())) {
      if (!open.containsKey(id)) {
        withdraw(id);
      }
    }
    for (PendingApproval question : open.values()) {
      Client pod = pods.get(question.client());
      if (pod != null && !posted.containsKey(question.id())) {
        post(question, pod);
      }
    }
    for (ObjectNode other : byUid.values()) {
      Instant made = KubeJson.time(other.at("/metadata/creationTimestamp"));
      // Left by a proxy that was killed. A newer one may belong to this proxy's successor.
      if (made.isBefore(started) && made.plus(ORPHANED_AFTER).isBefore(Instant.now())) {
        api.delete(Kind.APPROVAL, other);
      }
    }
  }

  /** Questions end with the proxy, so their objects must not wait for an answer. */
  void withdrawAll() {
    Set.copyOf(posted.keySet()).forEach(this::withdraw);
  }

  private void takeAnswer(String id, @Nullable ObjectNode object) {
    if (object == null) {
      if (isDeleted(id)) {
        answer(id, false, "its EgressApproval was deleted", KUBERNETES);
      }
      return;
    }
    JsonNode spec = object.path("spec");
    if (spec.has("decision")) {
      answer(
          id,
          spec.path("decision").asText().equals("Approved"),
          spec.has("reason") ? spec.path("reason").asText().replaceAll("[\\s\\p{Cc}]+", " ") : null,
          new Actor(spec.path("by").asText(), null));
    }
  }

  /** The watch may only be behind, so the API server is asked, now and then. */
  private boolean isDeleted(String id) {
    Instant now = Instant.now();
    if (now.isBefore(nextCall.getOrDefault(id, now))) {
      return false;
    }
    nextCall.put(id, now.plus(RETRY_AFTER));
    ObjectNode own = requireNonNull(posted.get(id));
    return api
        .list(Kind.APPROVAL, KubeJson.namespace(own), "fieldSelector=metadata.name%3D" + id)
        .stream()
        .noneMatch(stored -> KubeJson.uid(stored).equals(KubeJson.uid(own)));
  }

  private void answer(String id, boolean approved, @Nullable String reason, Actor by) {
    try {
      queue.answer(id, approved, reason, by);
    } catch (ControlException e) {
      LOG.debug("Approval {} takes no answer now: {}", id, e.getMessage());
    }
  }

  private void withdraw(String id) {
    api.delete(Kind.APPROVAL, requireNonNull(posted.get(id)));
    posted.remove(id);
  }

  private void post(PendingApproval question, Client pod) {
    Instant now = Instant.now();
    if (now.isBefore(nextCall.getOrDefault(question.id(), now))) {
      return;
    }
    boolean isRetry = nextCall.put(question.id(), now.plus(RETRY_AFTER)) != null;
    String namespace = requireNonNull(pod.namespace());
    ObjectNode object = objectFor(question, namespace, pod);
    if (object.toString().getBytes(UTF_8).length > MAX_OBJECT_BYTES) {
      if (question.waiting()) {
        answer(question.id(), false, "it is too large to show to an approver", KUBERNETES);
      }
      return;
    }
    try {
      ObjectNode made = api.create(Kind.APPROVAL, namespace, object);
      posted.put(question.id(), made.retain("metadata"));
    } catch (KubernetesClientException e) {
      if (e.getCode() == 409) {
        api.delete(Kind.APPROVAL, object); // An earlier try was stored after all.
      } else {
        // The pause doubles, since a full quota may refuse each of a sandbox's questions for long.
        nextCall.put(
            question.id(), now.plus(RETRY_AFTER).plus(Duration.between(question.since(), now)));
      }
      if (!isRetry) {
        LOG.warn(
            "Cannot show approval {} in {}: {}", question.id(), namespace, ApiObjects.explain(e));
      }
    }
  }

  private ObjectNode objectFor(PendingApproval question, String namespace, Client pod) {
    ObjectNode object = KubeJson.blank(Kind.APPROVAL, namespace, question.id());
    NodeLabel.bind(object, node, pod.name().substring(namespace.length() + 1), pod.id());
    ObjectNode request = ControlJson.MAPPER.valueToTree(question);
    request.remove(List.of("id", "waiting"));
    if (question.body().length() > MAX_BODY_CHARS) {
      request.put("body", question.body().substring(0, MAX_BODY_CHARS)).put("bodyCut", true);
    }
    object
        .putObject("spec")
        .put("heldUntil", question.since().plus(askTimeout).toString())
        .set("request", request);
    return object;
  }
}
