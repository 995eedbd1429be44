package dev.postern.kubernetes.injector;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Ascii;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.PolicyStatus;
import dev.postern.kubernetes.api.ApiObjects;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.fleet.PolicyObject;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes each EgressPolicy's status, and an Event when that changes. It writes only when its own
 * view has changed, so replicas that disagree do not overwrite each other for ever.
 */
final class PolicyReporter implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(PolicyReporter.class);
  private static final int MAX_MESSAGE_CHARS = 1000;

  /** Where Kubernetes keeps the Events of objects that have no namespace. */
  private static final String EVENTS = "default";

  /**
   * What became of one generation.
   *
   * @param hash of the policy, if this generation is in force
   */
  private record Outcome(long generation, String reason, String message, @Nullable String hash) {
    boolean isShownBy(JsonNode status) {
      return status.path("observedGeneration").asLong() == generation
          && status.at("/conditions/0/reason").asText().equals(reason)
          && (hash == null || hash.equals(status.path("hash").asText()));
    }
  }

  private record View(List<PolicyObject> objects, PolicySet policies) {}

  private final ApiObjects api;
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("policy-status", true));
  private final Map<String, Outcome> reported = new HashMap<>();
  private final AtomicReference<@Nullable View> due = new AtomicReference<>();
  private boolean failing;

  @SuppressWarnings("FutureReturnValueIgnored") // The task catches what it throws.
  PolicyReporter(ApiObjects api) {
    this.api = api;
    thread.scheduleWithFixedDelay(this::pass, 500, 500, TimeUnit.MILLISECONDS);
  }

  void loaded(List<PolicyObject> objects, PolicySet policies) {
    due.set(new View(objects, policies));
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }

  private void pass() {
    View view = due.getAndSet(null);
    if (view == null) {
      return;
    }
    reported
        .keySet()
        .retainAll(view.objects.stream().map(PolicyObject::uid).collect(Collectors.toSet()));
    Map<Path, PolicyStatus> files = new HashMap<>();
    view.policies.files().forEach(file -> files.put(file.path(), file));
    try {
      for (PolicyObject object : view.objects) {
        Outcome outcome = outcomeOf(object, files.get(object.text().path()));
        if (outcome.equals(reported.get(object.uid()))) {
          continue;
        }
        if (outcome.isShownBy(object.status()) || write(object, outcome)) {
          reported.put(object.uid(), outcome);
        } else {
          due.compareAndSet(null, view);
        }
      }
      failing = false;
    } catch (RuntimeException e) {
      due.compareAndSet(null, view);
      if (!failing && !thread.isShutdown()) {
        LOG.warn("Cannot write a policy's status, and will try again: {}", ApiObjects.explain(e));
      }
      failing = true;
    }
  }

  private static Outcome outcomeOf(PolicyObject object, @Nullable PolicyStatus file) {
    long generation = object.generation();
    if (file == null) {
      return new Outcome(
          generation, "NotLoaded", "One of the chart's policies has this name.", null);
    }
    Policy inForce = file.inForce();
    if (file.problems() == null && inForce != null) {
      return new Outcome(
          generation, "InForce", "Revision " + generation + " is in force.", inForce.hash());
    }
    String why =
        Ascii.truncate(
            object.withFieldPaths(String.valueOf(file.problems())).replace("\n", "; "),
            MAX_MESSAGE_CHARS,
            "...");
    return inForce == null
        ? new Outcome(generation, "NotLoaded", "Its sandboxes are refused. " + why, null)
        : new Outcome(
            generation,
            "KeepingLastGood",
            "Running proxies keep the last good revision, and new ones refuse its sandboxes. "
                + why,
            null);
  }

  /** False if it must be tried again. */
  private boolean write(PolicyObject object, Outcome outcome) {
    ObjectNode stored = api.get(Kind.POLICY, "", object.name());
    if (stored == null
        || !KubeJson.uid(stored).equals(object.uid())
        || stored.at("/metadata/generation").asLong() != outcome.generation
        || outcome.isShownBy(stored.path("status"))) {
      return true;
    }
    String now = Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
    ObjectNode status =
        stored.withObjectProperty("status").put("observedGeneration", outcome.generation);
    if (outcome.hash != null) {
      status.put("revision", outcome.generation).put("hash", outcome.hash);
    } else if (outcome.reason.equals("NotLoaded")) {
      status.remove(List.of("revision", "hash"));
    }
    status
        .putArray("conditions")
        .addObject()
        .put("type", "Ready")
        .put("status", outcome.hash != null ? "True" : "False")
        .put("reason", outcome.reason)
        .put("message", outcome.message)
        .put("observedGeneration", outcome.generation)
        .put("lastTransitionTime", now);
    if (!api.writeStatus(Kind.POLICY, stored)) {
      return false;
    }
    api.create(Kind.EVENT, EVENTS, event(object, outcome, now));
    return true;
  }

  private static ObjectNode event(PolicyObject object, Outcome outcome, String now) {
    ObjectNode event =
        KubeJson.blank(Kind.EVENT, EVENTS, "egresspolicy-" + UUID.randomUUID())
            .put("type", outcome.hash != null ? "Normal" : "Warning")
            .put("reason", outcome.reason)
            .put("message", outcome.message)
            .put("firstTimestamp", now)
            .put("lastTimestamp", now)
            .put("count", 1);
    event.putObject("source").put("component", "postern-injector");
    event
        .putObject("involvedObject")
        .put("apiVersion", Kind.POLICY.apiVersion())
        .put("kind", Kind.POLICY.title)
        .put("name", object.name())
        .put("uid", object.uid());
    return event;
  }
}
