package dev.postern.kubernetes.injector;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.net.Backoff;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import dev.postern.kubernetes.api.ApiConnections;
import dev.postern.kubernetes.api.ApiObjects;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.api.ResourceQuery;
import dev.postern.kubernetes.api.ResourceWatcher;
import dev.postern.kubernetes.api.Watches;
import dev.postern.kubernetes.binding.Names;
import dev.postern.kubernetes.binding.Topology;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides when a namespace is reconciled: when a watch reports a change, before its first Pod, and
 * every few minutes. Nothing is deleted, so a namespace that loses its label stays closed.
 */
final class NamespaceReconciler implements PodAdmission.Preparation, Watches, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NamespaceReconciler.class);
  private static final String LABELLED = Names.INJECT_LABEL + "=" + Names.INJECT_ENABLED;

  /** Also limits how fast replicas that disagree, as in an upgrade, overwrite each other. */
  private static final long PASS_MILLIS = 500;

  private static final long RESYNC_SECONDS = 300;

  private final NamespaceObjects objects;
  private final ApiObjects api;
  private final InjectorMetrics metrics;
  private final List<String> sidecarNamespaces;
  private final ApiConnections connections;
  private final Set<String> due = ConcurrentHashMap.newKeySet();
  private final Set<String> current = ConcurrentHashMap.newKeySet();
  private final Map<String, String> failing = new HashMap<>();
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("upkeep", true));

  /** Separate from {@link #timer}, which blocks on the API server during a pass. */
  private final ScheduledExecutorService watchThread =
      new ScheduledThreadPoolExecutor(
          1, new DefaultThreadFactory("kubernetes", true), new ThreadPoolExecutor.DiscardPolicy());

  private final Backoff backoff = new Backoff(Duration.ofSeconds(1), Duration.ofSeconds(5));
  private volatile boolean allDue;
  private boolean listFailed;

  NamespaceReconciler(
      NamespaceObjects objects,
      ApiObjects api,
      List<String> sidecarNamespaces,
      InjectorMetrics metrics)
      throws Misconfigured {
    this.objects = objects;
    this.api = api;
    this.metrics = metrics;
    this.sidecarNamespaces = sidecarNamespaces;
    connections = new ApiConnections();
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The tasks catch what they throw.
  void start() {
    watch(new ResourceQuery(Kind.NAMESPACE, "", ResourceQuery.Selector.LABEL, LABELLED));
    watch(ResourceQuery.named(Kind.CONFIG_MAP, "", TrustBundle.configMap(Topology.NODE)));
    watch(ResourceQuery.named(Kind.NETWORK_POLICY, "", NetworkPolicies.ORDINARY));
    watch(ResourceQuery.named(Kind.NETWORK_POLICY, "", NetworkPolicies.TEMPLATES));
    for (String namespace : sidecarNamespaces) {
      watch(new ResourceQuery(Kind.TEMPLATE, namespace, ResourceQuery.Selector.ALL, ""));
      for (String name :
          List.of(NamespaceObjects.SIDECAR_CONFIG, TrustBundle.configMap(Topology.SIDECAR))) {
        watch(ResourceQuery.named(Kind.CONFIG_MAP, namespace, name));
      }
    }
    timer.execute(this::retryFailures);
    timer.scheduleWithFixedDelay(this::pass, 0, PASS_MILLIS, TimeUnit.MILLISECONDS);
    timer.scheduleWithFixedDelay(this::resync, RESYNC_SECONDS, RESYNC_SECONDS, TimeUnit.SECONDS);
  }

  void resync() {
    allDue = true;
  }

  /** A sidecar's files are always reconciled, since its template may have just been created. */
  @Override
  public void prepare(String namespace, Topology topology) throws Refused {
    boolean sidecar = topology == Topology.SIDECAR;
    try {
      if (sidecar || !current.contains(namespace)) {
        reconcile(namespace, sidecar);
      }
    } catch (Misconfigured e) {
      throw AdmissionRequest.refusal(
          "Postern cannot prepare namespace " + namespace + ": " + e.getMessage());
    }
  }

  @Override
  public void close() {
    timer.shutdownNow();
    watchThread.shutdownNow();
    connections.close();
  }

  private void reconcile(String namespace, boolean sidecars) throws Misconfigured {
    if (objects.isLabelled(namespace)) {
      objects.reconcileCommon(namespace);
      current.add(namespace);
      if (sidecars) {
        objects.reconcileSidecars(namespace);
      }
    }
  }

  /** Only the namespace of a changed object matters, so no object is kept. */
  private void watch(ResourceQuery query) {
    var listener =
        new ResourceWatcher.Listener() {
          @Override
          public boolean needsItems() {
            return false;
          }

          /** No event reports what was deleted while the watch was down. */
          @Override
          public void listed(JsonNode items) {
            if (query.namespace().isEmpty()) {
              resync();
            } else {
              markDue(query.namespace());
            }
          }

          @Override
          public void changed(JsonNode object, boolean deleted) {
            markDue(
                query.kind() == Kind.NAMESPACE
                    ? KubeJson.name(object)
                    : KubeJson.namespace(object));
          }
        };
    follow(query, listener);
  }

  @Override
  public void follow(ResourceQuery query, ResourceWatcher.Listener listener) {
    watchThread.execute(new ResourceWatcher(query, connections, watchThread, listener)::list);
  }

  private void markDue(String namespace) {
    current.remove(namespace);
    due.add(namespace);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The task fails only after close.
  private void retryFailures() {
    if (listFailed) {
      listFailed = false;
      resync();
    } else if (failing.isEmpty()) {
      backoff.reset();
    }
    due.addAll(failing.keySet());
    timer.schedule(this::retryFailures, backoff.nextPause().toNanos(), TimeUnit.NANOSECONDS);
  }

  private void pass() {
    if (allDue) {
      allDue = false;
      try {
        api.list(Kind.NAMESPACE, "", "labelSelector=" + LABELLED.replace("=", "%3D"))
            .forEach(namespace -> due.add(KubeJson.name(namespace)));
      } catch (RuntimeException e) {
        LOG.debug("Cannot list namespaces: {}", ApiObjects.explain(e));
        listFailed = true;
      }
    }
    for (String namespace : List.copyOf(due)) {
      due.remove(namespace);
      try {
        reconcile(namespace, sidecarNamespaces.contains(namespace));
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
    metrics.reconcileFailed();
    if (!why.equals(failing.put(namespace, why)) && !timer.isShutdown()) {
      LOG.warn("Cannot keep namespace {} up to date, and will try again: {}", namespace, why);
    }
  }
}
