package dev.postern.engine.server;

import dev.postern.core.identity.Account;
import dev.postern.core.identity.Client;
import dev.postern.core.identity.Evidence;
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
import java.util.Optional;
import java.util.function.BiConsumer;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/**
 * One connection from a sandbox, through all the protocols that it goes on to speak. It has at most
 * one deadline at a time. It is first in the pipeline, below TLS.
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
  private Account account;
  private boolean mayShareAddress;
  private boolean crowded;
  private @Nullable ChannelHandlerContext belowTls;
  private @Nullable HalfCloseSslHandler tls;
  private @Nullable Connect connect;
  private @Nullable Runnable onDeadline;
  private long deadlineNanos;
  private @Nullable Runnable onDrain;
  private long quietSinceNanos;

  Connection(
      DuplexChannel channel, ConnectionInfo from, Dispatcher dispatcher, ProxyServer server) {
    this.channel = channel;
    this.source = from.source();
    this.account = from.account();
    this.dispatcher = dispatcher;
    this.server = server;
    this.headerBudget = new HeaderMemoryBudget(server.quotas(), account);
  }

  DuplexChannel channel() {
    return channel;
  }

  InetAddress source() {
    return source;
  }

  /** That of its last request; at first, the address's. */
  Account account() {
    return account;
  }

  /**
   * The request that shows this password, charged to its client if that is known. The connection
   * then counts for that client too. If it has no room for one more, the request is refused.
   *
   * @param refuse takes the refusal
   * @return null if refused
   */
  @Nullable ConnectionInfo identify(
      ConnectionInfo from, @Nullable String password, BiConsumer<ConnectionInfo, Refused> refuse) {
    if (password == null && !mayShareAddress) {
      return from; // Only an address identifies it.
    }
    Evidence shown = new Evidence(source, password, from.evidence().chain());
    Client client = server.auditor().recognize(from.showing(shown, account));
    account = client == null ? Account.of(source) : client.terms().account();
    headerBudget.chargeTo(account);
    ConnectionInfo known = from.showing(shown, account);
    if (client == null) {
      return known;
    }
    try {
      server.open().transfer(this, account);
      return known.crowded(false);
    } catch (Refused tooMany) {
      refuse.accept(known, tooMany);
      return null;
    }
  }

  /** Counts it, and returns the refusal if it is over a limit. */
  Optional<Refused> count(boolean throughTlsPort) {
    mayShareAddress = throughTlsPort;
    return throughTlsPort && account.client() == null
        ? server.open().addStranger(this, () -> crowded = true)
        : server.open().add(this, account);
  }

  /** Whether it had to push out another when it was counted. */
  boolean wasCrowded() {
    return crowded;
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
    return server.auditor().mustWait(account);
  }

  void afterAuditWait(Runnable action) {
    server.auditor().afterWait(loop(), account, action);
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
