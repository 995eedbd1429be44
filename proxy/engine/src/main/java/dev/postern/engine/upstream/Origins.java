package dev.postern.engine.upstream;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Limits;
import dev.postern.core.net.Scheme;
import dev.postern.engine.http.OriginLeg;
import dev.postern.engine.tls.UpstreamTls;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.handler.ssl.ApplicationProtocolNames;
import io.netty.handler.ssl.SslHandler;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One event loop's way to origins: a pooled connection, or a new and verified one. */
public final class Origins {
  private static final Logger LOG = LoggerFactory.getLogger(Origins.class);

  private final EventLoop loop;
  private final UpstreamTls tls;
  private final Limits limits;
  private final Pool direct = new Pool();
  private final Pool tunnelled = new Pool();
  private final Pool forwarded = new Pool();

  public Origins(EventLoop loop, UpstreamTls tls, Limits limits) {
    this.loop = loop;
    this.tls = tls;
    this.limits = limits;
    for (Pool pool : List.of(direct, tunnelled, forwarded)) {
      loop.scheduleWithFixedDelay(() -> pool.closeSpent(System.nanoTime()), 1, 1, TimeUnit.SECONDS);
    }
  }

  /** Completes on the loop. Whoever gets the leg must release it. */
  public CompletableFuture<OriginLeg> open(
      Route route, Vetted vetted, boolean needsHttp1, Dial dial) {
    OriginLeg pooled =
        poolFor(route, vetted, needsHttp1).lease(route, firstHop(vetted), needsHttp1);
    return pooled != null
        ? CompletableFuture.completedFuture(pooled)
        : openFresh(route, vetted, needsHttp1, dial);
  }

  public CompletableFuture<OriginLeg> openFresh(
      Route route, Vetted vetted, boolean needsHttp1, Dial dial) {
    Pool pool = poolFor(route, vetted, needsHttp1);
    if (vetted instanceof VettedName name && isForwarded(route, needsHttp1)) {
      return dialUpstreamProxy(name, dial)
          .thenApply(channel -> Http1Origin.on(channel, route, pool, limits, name.upstreamProxy()));
    }
    return route.scheme() == Scheme.HTTPS
        ? openTls(tls, route, vetted, needsHttp1, dial)
        : openRaw(route.authority(), vetted, dial)
            .thenApply(channel -> Http1Origin.on(channel, route, pool, limits, null));
  }

  /** A bare connection, for a tunnel. Nothing is read from it before the future completes. */
  public CompletableFuture<Channel> openRaw(Authority target, Vetted vetted, Dial dial) {
    return vetted instanceof VettedName name
        ? dialUpstreamProxy(name, dial)
            .thenCompose(
                channel ->
                    UpstreamProxyHandshake.connect(channel, name.upstreamProxy(), target, limits))
        : Dialler.dial(
            loop, target, firstHop(vetted), dial.lateAddresses(), limits.connectTimeout(), dial);
  }

  /**
   * Whether an upstream proxy reads the request. It would drop an upgrade, so that takes a CONNECT.
   */
  public static boolean isForwarded(Route route, boolean websocket) {
    return route.scheme() == Scheme.HTTP && !websocket;
  }

  private Pool poolFor(Route route, Vetted vetted, boolean websocket) {
    if (vetted instanceof VettedAddresses) {
      return direct;
    }
    return isForwarded(route, websocket) ? forwarded : tunnelled;
  }

  private static VettedAddresses firstHop(Vetted vetted) {
    return vetted instanceof VettedName name ? name.proxyAddresses() : (VettedAddresses) vetted;
  }

  private CompletableFuture<Channel> dialUpstreamProxy(VettedName name, Dial dial) {
    if (name.proxyAddresses().all().isEmpty()) {
      return CompletableFuture.failedFuture(UpstreamProxy.failure("has no address in DNS."));
    }
    return Dialler.dial(
            loop,
            name.upstreamProxy().authority(),
            name.proxyAddresses(),
            null,
            limits.connectTimeout(),
            dial)
        // The dialler's message would reveal the upstream proxy's address.
        .exceptionallyCompose(
            failure ->
                CompletableFuture.failedFuture(
                    UpstreamProxy.failure("did not accept a connection.")));
  }

  /** A handshake that may have failed for want of an algorithm is tried again, by the fallback. */
  private CompletableFuture<OriginLeg> openTls(
      UpstreamTls library, Route route, Vetted vetted, boolean needsHttp1, Dial dial) {
    Authority origin = route.authority();
    Pool pool = poolFor(route, vetted, needsHttp1);
    // HTTP/2 has no logins that belong to a connection.
    boolean offersHttp2 = !needsHttp1 && route.login() == null && !Http1Routes.contains(route);
    Function<Throwable, CompletableFuture<OriginLeg>> afterFailure =
        failure -> {
          LOG.debug("TLS with {} failed: {}", origin, failure.toString());
          Optional<UpstreamTls> next =
              !dial.isCancelled() && OriginFailures.mayBeAboutAlgorithms(failure)
                  ? library.fallback()
                  : Optional.empty();
          return next.isPresent()
              ? openTls(next.get(), route, vetted, needsHttp1, dial)
              : CompletableFuture.failedFuture(OriginFailures.ofHandshake(origin, failure));
        };
    return openRaw(origin, vetted, dial)
        .thenCompose(
            channel ->
                secure(channel, library.handler(channel.alloc(), origin, offersHttp2), route, pool)
                    .exceptionallyCompose(afterFailure));
  }

  private CompletableFuture<OriginLeg> secure(
      Channel channel, SslHandler ssl, Route route, Pool pool) {
    var leg = new CompletableFuture<OriginLeg>();
    ssl.setHandshakeTimeoutMillis(limits.handshakeTimeout().toMillis());
    var untilVerified = new CloseOnError();
    channel.pipeline().addLast(ssl, untilVerified);
    ssl.handshakeFuture()
        .addListener(
            handshake -> {
              if (!handshake.isSuccess()) {
                channel.close();
                leg.completeExceptionally(handshake.cause());
                return;
              }
              channel.pipeline().remove(untilVerified);
              leg.complete(
                  ApplicationProtocolNames.HTTP_2.equals(ssl.applicationProtocol())
                      ? Http2Origin.on(channel, route, pool, limits)
                      : Http1Origin.on(channel, route, pool, limits, null));
            });
    return leg;
  }
}
