package dev.postern.kubernetes.injector;

import dev.postern.core.policy.PolicyChange;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.PolicyWatcher;
import dev.postern.core.policy.ReloadGuard;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.admin.AdminServer;
import dev.postern.engine.http.Transport;
import dev.postern.engine.state.Pem;
import dev.postern.engine.tls.Reloaded;
import dev.postern.engine.tls.ServerCertificate;
import dev.postern.kubernetes.api.KubeClients;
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
        new Reloaded<>(
            List.of(settings.caCert()),
            () -> TrustBundle.of(Pem.read(settings.caCert(), "the CA certificate").certificates()));
    PolicyWatcher policyWatcher =
        new PolicyWatcher(settings.policy(), settings.basePolicy(), this::policiesChanged);
    stops.push(policyWatcher::close);
    metrics.policies().record(policyWatcher.loadFirst());
    Supplier<PolicySet> policies = policyWatcher::policies;

    KubernetesClient client = KubeClients.open();
    stops.push(client::close);
    ApiObjects api = new ApiObjects(client);
    reconciler =
        new NamespaceReconciler(
            new NamespaceObjects(settings, policies, trust, api, metrics),
            api,
            settings.sidecar().namespaces(),
            metrics);
    stops.push(reconciler::close);
    policyWatcher.start(ReloadGuard.NONE);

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
        new WebhookServer(loops, settings.listen(), tls, new Admission(pods, templates, metrics));
    stops.push(server::drain);
    address = server.address();
    adminAddress =
        AdminServer.listen(
            loops,
            settings.admin(),
            metrics::scrape,
            () -> server.isDraining() ? Optional.of("shutting down") : Optional.empty());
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
