package dev.postern.app.cli;

import static java.util.Objects.requireNonNull;

import dev.postern.app.config.Config;
import dev.postern.core.net.Authority;
import dev.postern.core.policy.ReloadGuard;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.admin.AdminServer;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.credential.KnownSecrets;
import dev.postern.engine.exchange.Admission;
import dev.postern.engine.exchange.Approvals;
import dev.postern.engine.exchange.Auditor;
import dev.postern.engine.exchange.Authorization;
import dev.postern.engine.exchange.Connector;
import dev.postern.engine.exchange.Credentials;
import dev.postern.engine.exchange.Destinations;
import dev.postern.engine.exchange.Dispatcher;
import dev.postern.engine.exchange.EventLoopContext;
import dev.postern.engine.exchange.Inspectors;
import dev.postern.engine.exchange.Pipelines;
import dev.postern.engine.exchange.RequestParser;
import dev.postern.engine.http.Transport;
import dev.postern.engine.inspect.BodyInspector;
import dev.postern.engine.metrics.Metrics;
import dev.postern.engine.quota.ClientQuotas;
import dev.postern.engine.secret.Secrets;
import dev.postern.engine.server.ProxyServer;
import dev.postern.engine.tls.CertificateAuthority;
import dev.postern.engine.tls.LeafCertificateCache;
import dev.postern.engine.tls.LocalCa;
import dev.postern.engine.tls.Reloaded;
import dev.postern.engine.tls.TlsProvider;
import dev.postern.engine.tls.UpstreamTls;
import dev.postern.engine.upstream.AddressGuard;
import dev.postern.engine.upstream.Origins;
import dev.postern.engine.upstream.OwnCalls;
import dev.postern.engine.upstream.OwnEndpoints;
import dev.postern.engine.upstream.Resolver;
import dev.postern.engine.upstream.UpstreamProxy;
import dev.postern.export.OtlpSettings;
import dev.postern.protocols.graphql.GraphQlInspection;
import dev.postern.protocols.llm.LlmInspector;
import dev.postern.protocols.mcp.McpInspection;
import dev.postern.protocols.override.OverrideInspection;
import dev.postern.protocols.push.PushInspection;
import dev.postern.substrate.CaPool;
import dev.postern.substrate.SubstrateSettings;
import dev.postern.vault.VaultCa;
import dev.postern.vault.VaultPki;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A running proxy: all its parts, wired together, and stopped in the reverse order. */
final class Proxy implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Proxy.class);

  /** More would only spread the same clients over more connection pools. */
  private static final int MAX_LOOPS = 8;

  private final Deque<Runnable> stops;

  private final Timers timers;

  private final UpstreamTls upstreamTls;
  private final LeafCertificateCache leafCache;
  private final AuditLog audit;
  private final LivePolicies policies;
  private final Secrets secrets;
  private final Ports ports;
  private final InetSocketAddress address;
  private final InetSocketAddress adminAddress;

  private Proxy(
      Config config,
      @Nullable Path configFile,
      @Nullable ExecSession session,
      Deque<Runnable> stops)
      throws Misconfigured {
    this.stops = stops;
    timers = new Timers(stops);
    Metrics metrics = new Metrics();
    upstreamTls = new UpstreamTls(config.upstream().caFiles());

    // Before the audit log, which leaves its mark in the state folder.
    KnownSecrets knownSecrets =
        new KnownSecrets(
            Runtime.getRuntime().maxMemory() / 16, session != null || hasPeers(config));
    AuditWiring logs = new AuditWiring(config, session, metrics, stops);
    audit = logs.log();
    policies = new LivePolicies(config, audit, metrics);
    stops.push(policies::close);

    SecretStores stores = SecretStores.open(config, metrics);
    OwnEndpoints own = watchOwnEndpoints(config, stores.endpoints());
    AddressGuard guard = new AddressGuard(config.upstream().denyRanges(), own);
    EventLoopGroup loops =
        Transport.newLoops(
            "event-loop", Math.min(MAX_LOOPS, Runtime.getRuntime().availableProcessors()));
    stops.push(() -> loops.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly());
    OwnCalls calls =
        new OwnCalls(loops.next(), guard, upstreamTls, config.upstream(), config.limits());
    secrets = stores.withMinting(calls);
    stops.push(secrets::close);
    CertificateAuthority ca = openCa(config, stores, session == null);
    leafCache = new LeafCertificateCache(ca, Clock.systemUTC());
    stops.push(leafCache::close);
    ControlWiring control = new ControlWiring(config, session, audit, policies, stops);
    SignedWiring signed =
        session == null ? new SignedWiring(config, control.live(), calls, stops) : null;
    ClientAuthentication callers =
        session != null
            ? new ClientAuthentication(session.caller(), () -> {})
            : ClientAuthentication.open(config, requireNonNull(signed).authenticator());
    ClientQuotas quotas = new ClientQuotas(config.limits(), config.audit().clientBytesPerSecond());
    metrics.gauge("postern_open_requests", "Requests and tunnels in flight", quotas::requests);
    metrics.gauge(
        "postern_buffered_bytes", "Body bytes that wait for a slow reader", quotas::bufferedBytes);
    Auditor auditor = new Auditor(audit, metrics, quotas, callers.authenticator());
    Admission admission = new Admission(auditor, callers.authenticator(), policies);
    RequestParser parser = new RequestParser(config.limits(), quotas);
    Authorization authorization = new Authorization(control.live().grants, Clock.systemUTC());
    Inspectors inspectors = new Inspectors(inspectors(config), policies, Clock.systemUTC());
    Credentials credentials =
        new Credentials(secrets, SecretStores.schemes(), knownSecrets, policies);
    // Each event loop has a resolver and a connection pool of its own, and so needs no lock.
    Function<EventLoop, Dispatcher> dispatcher =
        loop ->
            new Dispatcher(
                new EventLoopContext(loop, Clock.systemUTC()),
                auditor,
                quotas,
                config.limits().idleTimeout(),
                new Pipelines(
                    admission,
                    parser,
                    authorization,
                    inspectors,
                    new Approvals(control.live().approvals),
                    new Destinations(
                        new Resolver(loop, config.upstream(), config.limits())::resolve, guard),
                    credentials,
                    new Connector(new Origins(loop, upstreamTls, config.limits()))));
    ProxyServer server =
        new ProxyServer(loops, dispatcher, auditor, quotas, leafCache, config.limits());
    policies.onChange(server::revalidate);
    stops.push(callers.stop());
    callers.start(server, secrets, metrics);
    metrics.gauge("postern_connections", "Open connections from sandboxes", server::connections);
    metrics.gauge(
        "postern_audit_available",
        "1 while the audit log can be written",
        () -> audit.available() ? 1 : 0);
    metrics.gauge(
        "postern_ca_expiry_timestamp_seconds",
        "When the CA that signs leaves expires",
        () -> (double) ca.signer().notAfter().getEpochSecond());

    ports = new Ports(server, own, stops);
    ports.note("control", control.start(server, secrets, calls, own, logs.files()));
    if (session != null) {
      address = ports.openForExec(config, session.socket());
      adminAddress = config.admin();
      return;
    }
    timers.every(1, "identities", requireNonNull(signed)::tidy);
    policies.watch(ReloadGuard.NONE);
    Supplier<Optional<String>> whyNotJoined =
        callers.joinCluster(config, policies, control.live(), server, stops);
    if (configFile != null) {
      control.followConfig(configFile, metrics);
    }
    address = ports.open(config, loops, callers.authenticator(), metrics);
    // Last, so that whoever waits for the admin port finds the proxy listening.
    own.addPort(config.admin().getPort());
    adminAddress =
        AdminServer.listen(
            loops,
            config.admin(),
            metrics::scrape,
            () -> whyNotReady(server, audit, ca).or(whyNotJoined));
    own.addPort(adminAddress.getPort());
  }

  /** Follows {@code configFile} from then on. */
  static Proxy start(Config config, @Nullable Path configFile) throws Misconfigured {
    return start(config, configFile, null);
  }

  static Proxy forExec(Config config, ExecSession session) throws Misconfigured {
    return start(config, null, session);
  }

  private static Proxy start(
      Config config, @Nullable Path configFile, @Nullable ExecSession session)
      throws Misconfigured {
    Deque<Runnable> stops = new ArrayDeque<>();
    try {
      return new Proxy(config, configFile, session, stops);
    } catch (Misconfigured | RuntimeException e) {
      stops.forEach(Runnable::run);
      throw e;
    }
  }

  /** Loads TLS in the background, while whoever will send the first request is still starting. */
  void prepareTls(Duration delay) {
    ThreadFactory threads = new DefaultThreadFactory("prepare-tls", true);
    CompletableFuture.delayedExecutor(
            delay.toMillis(), TimeUnit.MILLISECONDS, task -> threads.newThread(task).start())
        .execute(
            () -> {
              leafCache.prepare();
              upstreamTls.prepare();
              LOG.debug("Running on {} and {}", Transport.name(), TlsProvider.name());
            });
  }

  InetSocketAddress address() {
    return address;
  }

  Map<String, InetSocketAddress> extraAddresses() {
    return ports.extra();
  }

  LivePolicies policies() {
    return policies;
  }

  Secrets secrets() {
    return secrets;
  }

  InetSocketAddress adminAddress() {
    return adminAddress;
  }

  /** After {@link #close}: whether the audit log has every record. */
  boolean recordedAll() {
    return audit.isWhole();
  }

  @Override
  public void close() {
    stops.forEach(Runnable::run);
  }

  /** The one list of protocols whose requests are read. */
  private static List<BodyInspector> inspectors(Config config) {
    return List.of(
        PushInspection::open,
        McpInspection::open,
        GraphQlInspection::open,
        new LlmInspector(config.stateDir().resolve("budgets"), Clock.systemUTC()),
        OverrideInspection::open);
  }

  /** Whether other runs have used the same policies: before a restart, or on other Pods. */
  private static boolean hasPeers(Config config) {
    return Files.exists(config.stateDir().resolve("audit.pub"))
        || config.kubernetes() != null
        || config.sidecarTemplates() != null;
  }

  private CertificateAuthority openCa(Config config, SecretStores stores, boolean follow)
      throws Misconfigured {
    if (config.ca().pool() != null) {
      Reloaded<CaPool> pool =
          CaPool.follow(config.ca().pool(), CertificateAuthorities.trustFiles(config));
      if (follow) {
        timers.every(1, "ca", pool::refresh);
      }
      return () -> pool.get().signer();
    }
    VaultPki pki = config.ca().vault();
    if (pki == null) {
      Reloaded<LocalCa> local =
          LocalCa.follow(
              config.ca().cert(), config.ca().key(), CertificateAuthorities.trustFiles(config));
      // The command of an exec keeps the bundle that it began with, and so must keep its CA.
      if (follow) {
        timers.every(1, "ca", local::refresh);
      }
      return () -> local.get().signer();
    }
    VaultCa ca =
        VaultCa.open(pki, stores.requireVault(), CertificateAuthorities.trustFiles(config));
    stops.push(ca::close);
    return ca;
  }

  private OwnEndpoints watchOwnEndpoints(Config config, List<Authority> stores)
      throws Misconfigured {
    // A sandbox that reached the collector could add records of its own.
    Stream<Authority> collector =
        Stream.ofNullable(config.auditCopies().otlp()).map(OtlpSettings::server);
    Stream<Authority> platform =
        Stream.ofNullable(config.substrate()).map(SubstrateSettings::control);
    OwnEndpoints own =
        new OwnEndpoints(
            Stream.of(stores.stream(), collector, platform).flatMap(each -> each).toList(),
            UpstreamProxy.open(config.upstream(), System.getenv()));
    own.refresh();
    timers.every(10, "addresses", own::refresh);
    return own;
  }

  private static Optional<String> whyNotReady(
      ProxyServer server, AuditLog audit, CertificateAuthority ca) {
    if (server.isDraining()) {
      return Optional.of("shutting down");
    }
    Instant caEnd = ca.signer().notAfter();
    if (!Instant.now().isBefore(caEnd)) {
      return Optional.of("the CA expired at " + caEnd);
    }
    return audit.available() ? Optional.empty() : Optional.of("the audit log cannot be written");
  }
}
