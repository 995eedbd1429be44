package dev.postern.engine.upstream;

import dev.postern.engine.http.Http2Endpoint;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * Finds an HTTP/2 connection that has died unannounced, and would swallow request after request. It
 * pings at most once for each request, since gRPC servers hang up on regular pings.
 */
final class PingProbe extends ChannelInboundHandlerAdapter {
  private final Http2Endpoint endpoint;
  private final long patienceNanos;
  private long silentSinceNanos;
  private boolean pingOwed;
  private boolean pinged;
  private boolean checkDue;

  PingProbe(Http2Endpoint endpoint, Duration patience) {
    this.endpoint = endpoint;
    this.patienceNanos = patience.toNanos();
  }

  void requestSent() {
    if (!checkDue) {
      silentSinceNanos = System.nanoTime();
    }
    pingOwed = true;
    checkIn(patienceNanos);
  }

  boolean awaitsAnswer() {
    return pinged;
  }

  @Override
  public void channelRead(ChannelHandlerContext ctx, Object message) {
    silentSinceNanos = System.nanoTime();
    pinged = false;
    ctx.fireChannelRead(message);
  }

  private void checkIn(long nanos) {
    if (!checkDue) {
      checkDue = true;
      endpoint.context().executor().schedule(this::check, nanos, TimeUnit.NANOSECONDS);
    }
  }

  private void check() {
    checkDue = false;
    ChannelHandlerContext ctx = endpoint.context();
    if (!ctx.channel().isActive()
        || !(pinged || (pingOwed && endpoint.connection().numActiveStreams() > 0))) {
      return;
    }
    long left = silentSinceNanos + patienceNanos - System.nanoTime();
    if (left > 0) {
      checkIn(left);
    } else if (pinged) {
      ctx.pipeline().firstContext().close(); // Skips TLS's and HTTP/2's slow shutdown.
    } else {
      pinged = true;
      pingOwed = false;
      endpoint.encoder().writePing(ctx, false, 0, ctx.newPromise());
      endpoint.flushSoon();
      checkIn(patienceNanos);
    }
  }
}
