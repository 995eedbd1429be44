package dev.postern.app.cli;

import dev.postern.app.config.Config;
import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.net.Descriptors;
import dev.postern.core.net.Limits;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.metrics.Metrics;
import dev.postern.engine.server.DnsResponder;
import dev.postern.engine.server.Port;
import dev.postern.engine.server.ProxyServer;
import dev.postern.engine.server.TlsListenerSettings;
import dev.postern.engine.server.TransparentSettings;
import dev.postern.engine.tls.Reloaded;
import dev.postern.engine.tls.ServerCertificate;
import dev.postern.engine.upstream.OwnEndpoints;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.ssl.SslContext;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens the ports that sandboxes reach, and puts each out of every rule's reach. */
final class Ports {
  private static final Logger LOG = LoggerFactory.getLogger(Ports.class);

  private final ProxyServer server;
  private final OwnEndpoints own;
  private final Deque<Runnable> stops;
  private final Map<String, InetSocketAddress> extra = new LinkedHashMap<>();

  Ports(ProxyServer server, OwnEndpoints own, Deque<Runnable> stops) {
    this.server = server;
    this.own = own;
    this.stops = stops;
  }

  /** Returns the address of {@code listen}. */
  InetSocketAddress open(
      Config config, EventLoopGroup loops, ClientAuthenticator authenticator, Metrics metrics)
      throws Misconfigured {
    checkDescriptors(config.limits());
    TransparentSettings transparent = config.transparent();
    if (transparent.dns() != null) {
      DnsResponder dns =
          new DnsResponder(
              loops, transparent.dns(), transparent.addresses(), authenticator, metrics);
      stops.push(dns::close);
      own.addPort(dns.address().getPort());
      extra.put("DNS", dns.address());
    }
    stops.push(() -> server.drain(config.limits().drainTimeout()));
    if (transparent.https() != null) {
      extra.put("HTTPS", listen(transparent.https(), new Port.TransparentTls("transparent.https")));
    }
    if (transparent.http() != null) {
      extra.put("HTTP", listen(transparent.http(), new Port.TransparentHttp("transparent.http")));
    }
    if (config.listenTls() != null) {
      extra.put("TLS", listen(config.listenTls().address(), overTls(config.listenTls())));
    }
    TlsListenerSettings forwarded = config.listenForwarded();
    if (forwarded != null) {
      extra.put("forwarded", listen(forwarded.address(), overTls(forwarded)));
    }
    return listen(config.listen(), new Port.Proxy("listen"));
  }

  /** Opens the one listener of {@code exec}, and returns the address that its command is to use. */
  InetSocketAddress openForExec(Config config, @Nullable Path socket) throws Misconfigured {
    // Whoever sent what is still open has ended.
    stops.push(() -> server.drain(Duration.ofMillis(500)));
    // A `postern run` may be there.
    own.addPort(config.listen().getPort());
    own.addPort(config.admin().getPort());
    if (socket == null) {
      return listen(
          new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), new Port.Proxy("listen"));
    }
    server.listen(socket);
    return config.listen();
  }

  void note(String kind, @Nullable InetSocketAddress address) {
    if (address != null) {
      extra.put(kind, address);
    }
  }

  /** The other ports, by what they speak. */
  Map<String, InetSocketAddress> extra() {
    return extra;
  }

  private static void checkDescriptors(Limits limits) throws Misconfigured {
    int limit = Descriptors.OF_PROCESS.limit();
    if (limit < Descriptors.FEWEST) {
      throw new Misconfigured(
          "only %d file descriptors may be open (raise `ulimit -n` to %d or more)"
              .formatted(limit, Descriptors.FEWEST));
    }
    if (!limits.lowered().isEmpty()) {
      LOG.warn(
          "Only {} file descriptors may be open, so {}. Raise `ulimit -n` for more.",
          limit,
          String.join("; ", limits.lowered()));
    }
  }

  private InetSocketAddress listen(InetSocketAddress address, Port port) throws Misconfigured {
    InetSocketAddress bound = server.listen(address, port);
    own.addPort(bound.getPort());
    return bound;
  }

  private Port overTls(TlsListenerSettings settings) throws Misconfigured {
    Reloaded<SslContext> tls =
        new Reloaded<>(
            List.of(settings.cert(), settings.key()),
            () ->
                settings.forwarded() == null
                    ? ServerCertificate.forProxy(
                        settings.cert(), settings.key(), settings.clientCa() != null)
                    : ServerCertificate.load(
                        settings.cert(), settings.key(), "the forwarded listener's"));
    new Timers(stops).every(1, "certificate", tls::refresh);
    String setting = settings.forwarded() == null ? "listenTls.address" : "listenForwarded.address";
    return new Port.OverTls(
        setting, buffers -> tls.get().newHandler(buffers), settings.forwarded());
  }
}
