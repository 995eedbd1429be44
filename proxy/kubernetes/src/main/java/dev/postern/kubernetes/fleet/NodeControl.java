package dev.postern.kubernetes.fleet;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.postern.control.live.LiveControl;
import dev.postern.core.identity.Client;
import dev.postern.core.net.Backoff;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.kubernetes.api.ApiObjects;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeClients;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.api.ResourceCache;
import dev.postern.kubernetes.api.Watches;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Joins a node proxy's grants and approvals to their objects. */
public final class NodeControl implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NodeControl.class);
  private static final long SYNC_MILLIS = 250;

  private final KubernetesClient client = KubeClients.open();
  private final ScheduledExecutorService threads =
      Executors.newScheduledThreadPool(3, new DefaultThreadFactory("objects", true));
  private final String node;
  private final Supplier<Map<String, Client>> pods;
  private final GrantMirror grants;
  private final ApprovalMirror approvals;
  private Runnable handBackUses = () -> {};

  /** {@code pods} gives the node's known Pods, by their clients' names. */
  public NodeControl(
      String node, Supplier<Map<String, Client>> pods, LiveControl live, Duration askTimeout)
      throws Misconfigured {
    this.node = node;
    this.pods = pods;
    ApiObjects api = new ApiObjects(client);
    grants = new GrantMirror(live, api);
    approvals = new ApprovalMirror(node, live.approvals, askTimeout, api);
  }

  public void start(Watches watches, BooleanSupplier draining) {
    Supplier<List<ObjectNode>> grantObjects = watch(Kind.GRANT, watches);
    Supplier<List<ObjectNode>> approvalObjects = watch(Kind.APPROVAL, watches);
    AtomicReference<List<Runnable>> due = new AtomicReference<>(List.of());
    repeat(
        Kind.GRANT,
        () -> due.set(grants.sync(grantObjects.get(), pods.get(), draining.getAsBoolean())));
    repeat(Kind.GRANT, () -> requireNonNull(due.getAndSet(List.of())).forEach(Runnable::run));
    repeat(Kind.APPROVAL, () -> approvals.sync(approvalObjects.get(), pods.get()));
    handBackUses = () -> grants.sync(grantObjects.get(), pods.get(), true).forEach(Runnable::run);
  }

  @Override
  public void close() {
    threads.shutdown();
    try {
      if (Uninterruptibles.awaitTerminationUninterruptibly(threads, 3, TimeUnit.SECONDS)) {
        handBackUses.run();
        approvals.withdrawAll();
      }
    } catch (RuntimeException e) {
      LOG.warn("Cannot leave the grants and approvals tidy: {}", ApiObjects.explain(e));
    } finally {
      client.close();
    }
  }

  private Supplier<List<ObjectNode>> watch(Kind kind, Watches watches) {
    var cache = new ResourceCache<ObjectNode>(KubeJson::withoutManagedFields, () -> {});
    watches.follow(NodeLabel.query(kind, node), cache);
    return () -> List.copyOf(cache.snapshots());
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The task catches what it throws.
  private void repeat(Kind kind, Runnable pass) {
    Backoff backoff = new Backoff(Duration.ofMillis(SYNC_MILLIS), Duration.ofSeconds(2));
    threads.scheduleWithFixedDelay(
        () -> {
          try {
            pass.run();
            backoff.reset();
          } catch (RuntimeException e) {
            if (!backoff.isFailing()) {
              LOG.warn(
                  "Cannot write an {}, and will try again: {}", kind.title, ApiObjects.explain(e));
            }
            Uninterruptibles.sleepUninterruptibly(backoff.nextPause());
          }
        },
        SYNC_MILLIS,
        SYNC_MILLIS,
        TimeUnit.MILLISECONDS);
  }
}
