package dev.postern.kubernetes.injector;

import dev.postern.core.policy.PolicyChange;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.PolicyWatcher;
import dev.postern.core.policy.ReloadGuard;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.admin.AdminServer;
import dev.postern.engine.http.Transport;
import dev.postern.engine.tls.Reloaded;
import dev.postern.engine.tls.ServerCertificate;
import dev.postern.kubernetes.api.ApiObjects;
import dev.postern.kubernetes.api.KubeClients;
import dev.postern.kubernetes.fleet.ClusterPolicies;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.ssl.SslContext;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** The injector's parts, wired together, and stopped in the reverse order. */
public final class RunningInjector implements AutoCloseable {
  private static final String NOT_LOADED = "the cluster's policies are not loaded yet";

  private final Deque<Runnable> stops;
  private final InjectorMetrics metrics = new InjectorMetrics();
  private final NamespaceReconciler reconciler;
  private final InetSocketAddress address;
  private final InetSocketAddress adminAddress;

  @SuppressWarnings("FutureReturnValueIgnored") // A refresh catches what it throws.
  private RunningInjector(InjectorSettings settings, Deque<Runnable> stops) throws Misconfigured {
    this.stops = stops;

    Reloaded<SslContext> tls =
        new Reloaded<>(
            List.of(settings.tlsCert(), settings.tlsKey()),
            () -> ServerCertificate.load(settings.tlsCert(), settings.tlsKey(), "the webhook's"));
    Reloaded<TrustBundle> trust =
        new Reloaded<>(settings.caCerts(), () -> TrustBundle.read(settings.caCerts()));
    PolicyWatcher policyWatcher =
        new PolicyWatcher(settings.policy(), settings.basePolicy(), this::policiesChanged);
    stops.push(policyWatcher::close);
    metrics.policies().record(policyWatcher.loadFirst());

    KubernetesClient client = KubeClients.open();
    stops.push(client::close);
    ApiObjects api = new ApiObjects(client);
    PolicyReporter reporter = new PolicyReporter(api);
    stops.push(reporter::close);
    ClusterPolicies cluster =
        new ClusterPolicies(settings.policyConfigMap(), policyWatcher, reporter::loaded);
    Supplier<PolicySet> policies = () -> whenLoaded(cluster, policyWatcher);
    reconciler =
        new NamespaceReconciler(
            new NamespaceObjects(settings, policies, trust, api, metrics),
            api,
            settings.sidecar().namespaces(),
            metrics);
    stops.push(reconciler::close);
    policyWatcher.start(ReloadGuard.NONE);
    cluster.start(reconciler);

    ScheduledExecutorService files =
        Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("certificates", true));
    stops.push(files::shutdownNow);
    files.scheduleWithFixedDelay(
        () -> {
          tls.refresh();
          if (trust.refresh()) {
            reconciler.resync();
          }
        },
        1,
        1,
        TimeUnit.SECONDS);

    TemplateAdmission templates = new TemplateAdmission(settings, policies, api);
    PodAdmission pods = new PodAdmission(settings, policies, api, templates, reconciler);
    EventLoopGroup loops = Transport.newLoops("webhook", 1);
    stops.push(() -> loops.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly());
    WebhookServer server =
        new WebhookServer(
            loops,
            settings.listen(),
            tls,
            new Admission(
                pods,
                templates,
                new PolicyAdmission(policies, api),
                new ConsentAdmission(api),
                metrics));
    stops.push(server::drain);
    address = server.address();
    adminAddress =
        AdminServer.listen(
            loops, settings.admin(), metrics::scrape, () -> whyNotReady(server, cluster));
    reconciler.start();
  }

  public static RunningInjector start(InjectorSettings settings) throws Misconfigured {
    Deque<Runnable> stops = new ArrayDeque<>();
    try {
      return new RunningInjector(settings, stops);
    } catch (Misconfigured | RuntimeException e) {
      stops.forEach(Runnable::run);
      throw e;
    }
  }

  /** With only some of the policies, a Pod would be refused or a sidecar's files emptied. */
  private static PolicySet whenLoaded(ClusterPolicies cluster, PolicyWatcher watcher) {
    if (!cluster.loaded().copy().completeOnTimeout(false, 5, TimeUnit.SECONDS).join()) {
      throw new IllegalStateException(NOT_LOADED);
    }
    return watcher.policies();
  }

  private static Optional<String> whyNotReady(WebhookServer server, ClusterPolicies cluster) {
    if (server.isDraining()) {
      return Optional.of("shutting down");
    }
    return cluster.loaded().isDone() ? Optional.empty() : Optional.of(NOT_LOADED);
  }

  private void policiesChanged(PolicyChange change) {
    reconciler.resync();
    metrics.policies().record(change);
  }

  public InetSocketAddress address() {
    return address;
  }

  public InetSocketAddress adminAddress() {
    return adminAddress;
  }

  @Override
  public void close() {
    stops.forEach(Runnable::run);
  }
}
