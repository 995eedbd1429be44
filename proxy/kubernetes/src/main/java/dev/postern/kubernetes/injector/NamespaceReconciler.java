package dev.postern.kubernetes.injector;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import dev.postern.kubernetes.binding.Names;
import dev.postern.kubernetes.binding.Topology;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Says when a namespace's objects are looked at: when a watch reports a change, before its first
 * Pod, and every few minutes. Nothing is deleted, so a namespace that loses its label stays closed.
 */
final class NamespaceReconciler implements PodAdmission.Preparation, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NamespaceReconciler.class);
  private static final String LABELLED = Names.INJECT_LABEL + "=" + Names.INJECT_ENABLED;

  /**
   * Also the fastest that two replicas which disagree, as in an upgrade, undo each other's work.
   */
  private static final long PASS_MILLIS = 500;

  private static final long RETRY_SECONDS = 3;
  private static final long RESYNC_SECONDS = 300;

  private final NamespaceObjects objects;
  private final ApiObjects api;
  private final InjectorMetrics metrics;
  private final List<String> sidecarNamespaces;
  private final List<ChangeWatch> changes = new ArrayList<>();
  private final Set<String> due = ConcurrentHashMap.newKeySet();
  private final Set<String> current = ConcurrentHashMap.newKeySet();
  private final Map<String, String> failing = new HashMap<>();
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("upkeep", true));
  private volatile boolean allDue;

  NamespaceReconciler(
      NamespaceObjects objects,
      KubernetesClient client,
      List<String> sidecarNamespaces,
      InjectorMetrics metrics) {
    this.objects = objects;
    this.api = new ApiObjects(client);
    this.metrics = metrics;
    this.sidecarNamespaces = sidecarNamespaces;
    Consumer<String> changed =
        namespace -> {
          current.remove(namespace);
          due.add(namespace);
        };
    changes.add(new ChangeWatch(client, Kind.NAMESPACE, "", LABELLED, null, changed));
    changes.add(
        new ChangeWatch(
            client, Kind.CONFIG_MAP, "", null, TrustBundle.configMap(Topology.NODE), changed));
    for (String name : List.of(NetworkPolicies.ORDINARY, NetworkPolicies.TEMPLATES)) {
      changes.add(new ChangeWatch(client, Kind.NETWORK_POLICY, "", null, name, changed));
    }
    for (String namespace : sidecarNamespaces) {
      changes.add(new ChangeWatch(client, Kind.TEMPLATE, namespace, null, null, changed));
      for (String name :
          List.of(NamespaceObjects.SIDECAR_CONFIG, TrustBundle.configMap(Topology.SIDECAR))) {
        changes.add(new ChangeWatch(client, Kind.CONFIG_MAP, namespace, null, name, changed));
      }
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The tasks catch what they throw.
  void start() {
    timer.scheduleWithFixedDelay(this::retry, 0, RETRY_SECONDS, TimeUnit.SECONDS);
    timer.scheduleWithFixedDelay(this::pass, 0, PASS_MILLIS, TimeUnit.MILLISECONDS);
    timer.scheduleWithFixedDelay(this::resync, RESYNC_SECONDS, RESYNC_SECONDS, TimeUnit.SECONDS);
  }

  void resync() {
    allDue = true;
  }

  /** A sidecar's files are always looked at, since its template may be a moment old. */
  @Override
  public void prepare(String namespace, Topology topology) throws Refused {
    boolean sidecar = topology == Topology.SIDECAR;
    try {
      if (sidecar || !current.contains(namespace)) {
        keep(namespace, sidecar);
      }
    } catch (Misconfigured e) {
      throw Review.refusal("Postern cannot prepare namespace " + namespace + ": " + e.getMessage());
    }
  }

  @Override
  public void close() {
    timer.shutdownNow();
    changes.forEach(ChangeWatch::close);
  }

  private void keep(String namespace, boolean sidecars) throws Misconfigured {
    if (objects.isLabelled(namespace)) {
      objects.keepCommon(namespace);
      current.add(namespace);
      if (sidecars) {
        objects.keepSidecars(namespace);
      }
    }
  }

  private void retry() {
    for (ChangeWatch change : changes) {
      // What was deleted while nobody watched is in no event.
      if (change.watchIfStopped()) {
        resync();
      }
    }
    due.addAll(failing.keySet());
  }

  private void pass() {
    if (allDue) {
      allDue = false;
      try {
        api.list(Kind.NAMESPACE, "", "labelSelector=" + LABELLED.replace("=", "%3D"))
            .forEach(namespace -> due.add(Trees.name(namespace)));
      } catch (RuntimeException e) {
        LOG.debug("Cannot list namespaces: {}", ApiObjects.explain(e));
        resync();
      }
    }
    for (String namespace : List.copyOf(due)) {
      due.remove(namespace);
      try {
        keep(namespace, sidecarNamespaces.contains(namespace));
        failing.remove(namespace);
      } catch (Misconfigured e) {
        failed(namespace, String.valueOf(e.getMessage()));
      } catch (RuntimeException e) {
        failed(namespace, ApiObjects.explain(e));
      }
    }
  }

  private void failed(String namespace, String why) {
    current.remove(namespace);
    metrics.upkeepFailed();
    if (!why.equals(failing.put(namespace, why)) && !timer.isShutdown()) {
      LOG.warn("Cannot keep namespace {} up to date, and will try again: {}", namespace, why);
    }
  }
}
