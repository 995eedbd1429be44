package dev.postern.kubernetes.fleet;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.control.live.Actor;
import dev.postern.control.live.ControlException;
import dev.postern.control.live.GrantEntry;
import dev.postern.control.live.LiveControl;
import dev.postern.core.identity.Client;
import dev.postern.kubernetes.api.ApiObjects;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a node proxy's grants equal to the EgressGrants of its Pods.
 *
 * <p>A request cannot wait for the API server to count its use. So a proxy first takes all of a
 * counted grant's uses, by writing itself into the status as their holder, and hands back the rest
 * when it stops. Two proxies never spend the same use, and a kill loses uses and never adds any.
 */
final class GrantMirror {
  private static final Logger LOG = LoggerFactory.getLogger(GrantMirror.class);
  private static final Actor DELETION = new Actor("Kubernetes", null);

  private final String holder = UUID.randomUUID().toString();
  private final LiveControl live;
  private final ApiObjects api;
  private List<Runnable> writes = new ArrayList<>();

  /** The id in the book of each object that was put there, by the object's UID. */
  private final Map<String, String> adopted = new HashMap<>();

  /** The uses that were taken out of the book, and that the status may not have yet. */
  private final Map<String, Integer> handedBack = new HashMap<>();

  GrantMirror(LiveControl live, ApiObjects api) {
    this.live = live;
    this.api = api;
  }

  /**
   * Makes no call, so that a slow API server delays no revocation. Returns the calls that are due.
   */
  List<Runnable> sync(List<ObjectNode> objects, Map<String, Client> pods, boolean stopping) {
    writes = new ArrayList<>();
    Map<String, ObjectNode> wanted = new LinkedHashMap<>();
    List<ObjectNode> expired = new ArrayList<>();
    for (ObjectNode object : objects) {
      GrantEntry entry = GrantObjects.entryOf(object);
      Client pod = pods.get(entry.client());
      if (!Instant.now().isBefore(entry.expires())) {
        adopted.remove(KubeJson.uid(object)); // The book ends it, and records it as expired.
        expired.add(object);
      } else if (pod != null
          && pod.id().equals(entry.clientId())
          && !KubeJson.isBeingDeleted(object)) {
        wanted.put(KubeJson.uid(object), object);
      }
    }
    for (String uid : Set.copyOf(adopted.keySet())) {
      if (!wanted.containsKey(uid)) {
        revoke(uid);
      }
    }
    handedBack.keySet().retainAll(objects.stream().map(KubeJson::uid).collect(Collectors.toSet()));
    wanted.values().stream()
        .filter(object -> !object.path("spec").has("uses"))
        .forEach(this::adopt);
    for (ObjectNode object : wanted.values()) {
      if (object.path("spec").has("uses")) {
        count(object, stopping);
      }
    }
    expired.forEach(object -> writes.add(() -> api.delete(Kind.GRANT, object)));
    return writes;
  }

  private void count(ObjectNode object, boolean stopping) {
    String uid = KubeJson.uid(object);
    GrantEntry stored = GrantObjects.entryOf(object);
    String current = object.at("/status/holder").asText();
    if (!current.equals(holder) && adopted.containsKey(uid)) {
      live.grants.takeUses(stored.id());
    }

    if (current.isEmpty() && !stopping) {
      writeStatus(object, holder, requireNonNull(stored.uses()));
    } else if (current.equals(holder) && stopping) {
      adopt(object);
      writeStatus(
          object, "", handedBack.computeIfAbsent(uid, first -> live.grants.takeUses(stored.id())));
    } else if (current.equals(holder)) {
      adopt(object);
      int left = live.grants.usesLeft(stored.id());
      if (adopted.containsKey(uid) && !Objects.equals(stored.uses(), left)) {
        writeStatus(object, holder, left);
      }
    }
  }

  private void writeStatus(ObjectNode object, String newHolder, int usesLeft) {
    ObjectNode changed = object.deepCopy();
    changed.putObject("status").put("holder", newHolder).put("usesLeft", usesLeft);
    // After a conflict, the watch brings the newer object.
    writes.add(() -> api.writeStatus(Kind.GRANT, changed));
  }

  private void adopt(ObjectNode object) {
    String uid = KubeJson.uid(object);
    if (adopted.containsKey(uid)) {
      return;
    }
    GrantEntry entry = GrantObjects.entryOf(object);
    Integer left = entry.uses() == null ? null : handedBack.get(uid);
    try {
      live.grants.adopt(left == null ? entry : entry.withUses(left));
      adopted.put(uid, entry.id());
      handedBack.remove(uid);
    } catch (ControlException e) {
      LOG.debug("The grant {} is not in force yet: {}", entry.id(), e.getMessage());
    }
  }

  /** Its uses are kept, since a Pod's identity can come back. */
  private void revoke(String uid) {
    String id = requireNonNull(adopted.remove(uid));
    handedBack.putIfAbsent(uid, live.grants.takeUses(id));
    try {
      live.grants.revoke(id, DELETION);
    } catch (ControlException e) {
      LOG.debug("The grant {} had ended: {}", id, e.getMessage());
    }
    live.changed();
  }
}
