package dev.postern.engine.server;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Limits;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.Connect;
import dev.postern.engine.exchange.ConnectionInfo;
import dev.postern.engine.exchange.Dispatcher;
import dev.postern.engine.exchange.EventLoopContext;
import dev.postern.engine.exchange.InternalErrors;
import dev.postern.engine.exchange.TunnelResponder;
import dev.postern.engine.http.ConnectionLogin;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.quota.HeaderMemoryBudget;
import dev.postern.engine.workaround.HalfCloseSslHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Objects;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/**
 * One TCP connection from a sandbox, through all the protocols that it goes on to speak. It has at
 * most one deadline at a time. It is first in the pipeline, below TLS.
 */
final class Connection extends ChannelInboundHandlerAdapter implements EventLoopContext.Member {
  private final DuplexChannel channel;
  private final InetAddress source;
  private final Dispatcher dispatcher;
  private final ProxyServer server;
  private final HeaderMemoryBudget headerBudget;
  private final ConnectionLogin login = new ConnectionLogin();
  private final InputEnd inputEnd = new InputEnd(this);
  private final long openedNanos = System.nanoTime();
  private @Nullable ChannelHandlerContext belowTls;
  private @Nullable HalfCloseSslHandler tls;
  private @Nullable Connect connect;
  private @Nullable Runnable onDeadline;
  private long deadlineNanos;
  private @Nullable Runnable onDrain;
  private long quietSinceNanos;

  Connection(DuplexChannel channel, InetAddress source, Dispatcher dispatcher, ProxyServer server) {
    this.channel = channel;
    this.source = source;
    this.dispatcher = dispatcher;
    this.server = server;
    this.headerBudget = new HeaderMemoryBudget(server.quotas(), source);
  }

  DuplexChannel channel() {
    return channel;
  }

  InetAddress source() {
    return source;
  }

  Duration age() {
    return Duration.ofNanos(System.nanoTime() - openedNanos);
  }

  Dispatcher dispatcher() {
    return dispatcher;
  }

  EventLoop loop() {
    return channel.eventLoop();
  }

  boolean mustWaitForAudit() {
    return server.auditor().mustWait(source);
  }

  void afterAuditWait(Runnable action) {
    server.auditor().afterWait(loop(), source, action);
  }

  Limits limits() {
    return server.limits();
  }

  HeaderMemoryBudget headerBudget() {
    return headerBudget;
  }

  ConnectionLogin login() {
    return login;
  }

  InputEnd inputEnd() {
    return inputEnd;
  }

  /** For a tunnel, which passes the end on to the origin. */
  void forwardInputEnd() {
    Objects.requireNonNull(belowTls).fireUserEventTriggered(ChannelInputShutdownEvent.INSTANCE);
  }

  ProxyServer server() {
    return server;
  }

  /** The TLS that carries the requests, if any: on a TLS listener it lies inside another. */
  @Nullable HalfCloseSslHandler tls() {
    return tls;
  }

  /** The caller must add the handler to the pipeline. */
  SslHandler startTls(SSLEngine engine) {
    tls = inputEnd.newTlsLayer(engine);
    return tls;
  }

  /** The caller must start it. */
  Connect connect(
      ConnectionInfo from,
      @Nullable RequestHead head,
      Authority target,
      TunnelResponder responder) {
    Connect opened = dispatcher.connect(from, head, target, responder);
    connect = opened;
    return opened;
  }

  /** Something inside the tunnel has a record, so the CONNECT needs none. */
  void sawRequest() {
    if (connect != null) {
      connect.carriesRequest();
      connect = null;
    }
  }

  boolean tunnelLooksAllowed() {
    return connect != null && connect.looksAllowed();
  }

  boolean tunnelNeedsHttp1() {
    return connect != null && connect.needsHttp1();
  }

  void failTunnel(Refused why) {
    if (connect != null) {
      connect.clientClosed(why);
    }
    channel.close();
  }

  void setDeadline(Duration wait, Runnable action) {
    deadlineNanos = System.nanoTime() + wait.toNanos();
    onDeadline = action;
  }

  void clearDeadline() {
    onDeadline = null;
  }

  /**
   * What to do, once, if the server is shutting down when the drain's grace has passed since this
   * call. A client that was active a moment ago may have its next request on the way.
   */
  void onDrain(Runnable action) {
    onDrain = action;
    quietSinceNanos = System.nanoTime();
  }

  /** Closes without HTTP/2's GOAWAY or TLS's close_notify. */
  void drop() {
    Objects.requireNonNull(belowTls).close();
  }

  /** Closes with a TCP reset, so that a close-delimited body cannot look complete. */
  void reset() {
    if (channel.isOpen()) {
      channel.config().setOption(ChannelOption.SO_LINGER, 0);
    }
    drop();
  }

  /** For the last handler of the pipeline. A peer's failures are ordinary, and not logged. */
  void failed(Throwable cause) {
    // Epoll wraps its own I/O failures, as when reading resumes on a socket that the client left.
    boolean io = cause instanceof IOException || cause.getCause() instanceof UncheckedIOException;
    if (!(io || cause instanceof DecoderException)) {
      InternalErrors.log(cause);
    }
    drop();
  }

  @Override
  public void handlerAdded(ChannelHandlerContext ctx) {
    belowTls = ctx;
    channel.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
    dispatcher.loopContext().join(this);
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
    if (event instanceof ChannelInputShutdownEvent) {
      inputEnd.reached(); // Not passed on: Netty's decoders would drop the bytes that they hold.
    } else {
      ctx.fireUserEventTriggered(event);
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext ctx) {
    ctx.fireChannelInactive();
    dispatcher.loopContext().leave(this);
    login.end();
    if (connect != null) {
      connect.clientClosed(null);
    }
    server.closed(this);
  }

  @Override
  public void tick(long nowNanos) {
    Runnable due = onDeadline;
    if (due != null && nowNanos - deadlineNanos >= 0) {
      onDeadline = null;
      due.run();
    }
    Runnable drain = onDrain;
    if (drain != null && server.closesAfterQuiet(nowNanos - quietSinceNanos)) {
      onDrain = null;
      drain.run();
    }
  }
}
