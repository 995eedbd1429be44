package dev.postern.engine.upstream;

import dev.postern.core.net.Limits;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.Http2Endpoint;
import dev.postern.engine.http.Leg;
import dev.postern.engine.http.OriginLeg;
import io.netty.channel.Channel;
import io.netty.handler.codec.http2.Http2Connection;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Settings;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An HTTP/2 connection to an origin. */
final class Http2Origin implements PooledConnection, Http2Endpoint.Side {
  /** A stream's first window. It grows if the stream is long and its client has memory left. */
  static final int STREAM_WINDOW = 128 * 1024;

  /** Also the limit until the origin's settings arrive: RFC 9113 asks servers for no fewer. */
  private static final int MAX_STREAMS = 100;

  private final Channel channel;
  private final Route route;
  private final Limits limits;
  private final InetAddress address;
  private final Http2Endpoint endpoint;
  private final PingProbe probe;
  private final OutboundSockets.Permit idlePermit;
  private boolean pooled;
  private boolean used;
  private boolean wentAwayForHttp1;
  private @Nullable Http2Exception lastError;
  private long idleUntil;

  private Http2Origin(Channel channel, Route route, Limits limits) {
    this.channel = channel;
    this.route = route;
    this.limits = limits;
    this.address = ((InetSocketAddress) channel.remoteAddress()).getAddress();
    Http2Settings settings =
        new Http2Settings()
            .pushEnabled(false)
            .initialWindowSize(STREAM_WINDOW)
            .maxHeaderListSize(limits.maxHeaderBytes());
    this.endpoint = Http2Endpoint.create(false, settings, 2 * MAX_STREAMS * Leg.WIDE_WINDOW, this);
    this.idlePermit = OutboundSockets.idlePermit(channel);
    this.probe = new PingProbe(endpoint, limits.probeTimeout());
  }

  static OriginLeg on(Channel channel, Route route, Pool pool, Limits limits) {
    Http2Origin origin = new Http2Origin(channel, route, limits);
    channel.pipeline().addLast(origin.probe, origin.endpoint, new CloseOnError());
    origin.pooled = pool.offer(route, origin);
    return Objects.requireNonNull(origin.lease(), "a new connection has room for a stream");
  }

  @Override
  public InetAddress address() {
    return address;
  }

  @Override
  public boolean isMultiplexed() {
    return true;
  }

  @Override
  public @Nullable OriginLeg lease() {
    Http2Connection connection = endpoint.connection();
    if (isEnding()
        || probe.awaitsAnswer()
        || connection.numActiveStreams() >= MAX_STREAMS
        || !connection.local().canOpenStream()) {
      return null;
    }
    try {
      int id = connection.local().incrementAndGetNextStreamId();
      var leg =
          new Http2OriginLeg(this, endpoint, connection.local().createStream(id, false), used);
      used = true;
      idlePermit.release();
      probe.requestSent();
      return leg;
    } catch (Http2Exception streamIdsUsedUp) {
      close();
      return null;
    }
  }

  @Override
  public boolean isSpent(long nowNanos) {
    return isEnding() || (isIdle() && nowNanos - idleUntil > 0);
  }

  /** Lets the streams that are open finish. */
  @Override
  public void close() {
    channel.close();
  }

  @Override
  public void onStreamClosed() {
    idleUntil = System.nanoTime() + Pool.IDLE_NANOS;
    if (!pooled) {
      channel.eventLoop().execute(this::close);
    } else if (isIdle() && !mayIdle()) {
      channel.eventLoop().execute(this::closeIfIdle);
    }
  }

  @Override
  public void onGoAway(long errorCode) {
    wentAwayForHttp1 |= learnFrom(errorCode);
  }

  @Override
  public void onPeerError(Http2Exception error) {
    lastError = error;
  }

  /** Whether the code asks for HTTP/1.1, which the route then gets. */
  boolean learnFrom(long errorCode) {
    boolean asks = errorCode == Http2Error.HTTP_1_1_REQUIRED.code();
    if (asks) {
      Http1Routes.add(route);
    }
    return asks;
  }

  boolean wentAwayForHttp1() {
    return wentAwayForHttp1;
  }

  /** Why a stream broke, if an error of its own or of the whole connection says. */
  Refused explain(int streamId, Refused general) {
    Http2Exception error = lastError;
    return error == null
            || (Http2Exception.isStreamError(error) && Http2Exception.streamId(error) != streamId)
        ? general
        : OriginFailures.ofResponse(route.authority(), error, limits);
  }

  private boolean mayIdle() {
    return channel.isActive() && idlePermit.tryAcquire();
  }

  private void closeIfIdle() {
    if (isIdle() && !mayIdle()) {
      close();
    }
  }

  private boolean isIdle() {
    return endpoint.connection().numActiveStreams() == 0;
  }

  private boolean isEnding() {
    Http2Connection connection = endpoint.connection();
    return !channel.isActive()
        || connection.goAwayReceived()
        || connection.goAwaySent()
        || (used && Http1Routes.contains(route));
  }
}
