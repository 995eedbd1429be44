package dev.postern.engine.server;

import dev.postern.core.identity.Account;
import dev.postern.core.net.Descriptors;
import dev.postern.core.net.Limits;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.Auditor;
import dev.postern.engine.exchange.ConnectionInfo;
import dev.postern.engine.exchange.Dispatcher;
import dev.postern.engine.http.AcceptLimit;
import dev.postern.engine.http.Listeners;
import dev.postern.engine.quota.ClientQuotas;
import dev.postern.engine.tls.LeafCertificateCache;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.DuplexChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.EventExecutor;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** The proxy's listeners and open connections. */
public final class ProxyServer {
  private static final Duration LAST_RECORDS = Duration.ofSeconds(2);

  private final EventLoopGroup loops;
  private final Map<EventExecutor, Dispatcher> dispatchers = new HashMap<>();
  private final Auditor auditor;
  private final ClientQuotas quotas;
  private final Limits limits;
  private final LeafCertificateCache leafCache;
  private final OpenConnections open;
  private final AcceptLimit acceptLimit;
  private final List<Channel> listeners = new ArrayList<>();
  private volatile boolean draining;
  private volatile long drainGraceNanos;

  public ProxyServer(
      EventLoopGroup loops,
      Function<EventLoop, Dispatcher> newDispatcher,
      Auditor auditor,
      ClientQuotas quotas,
      LeafCertificateCache leafCache,
      Limits limits) {
    this.loops = loops;
    this.leafCache = leafCache;
    this.open = new OpenConnections(limits);
    this.acceptLimit = new AcceptLimit(open.capacity() + Descriptors.IN_TRANSIT);
    this.auditor = auditor;
    this.quotas = quotas;
    this.limits = limits;
    loops.forEach(loop -> dispatchers.put(loop, newDispatcher.apply((EventLoop) loop)));
    loops.scheduleWithFixedDelay(quotas::forgetUnused, 1, 1, TimeUnit.MINUTES);
  }

  /** Returns the address that was bound. */
  public InetSocketAddress listen(InetSocketAddress address, Port port) throws Misconfigured {
    Channel listener =
        Listeners.bind(
            loops, address, port.setting(), acceptLimit, channel -> accept(channel, port));
    listeners.add(listener);
    return (InetSocketAddress) listener.localAddress();
  }

  /** Serves the proxy's protocols on a Unix socket. Its callers count as 127.0.0.1. */
  public void listen(Path socket) throws Misconfigured {
    Port port = new Port.Proxy("listen");
    listeners.add(
        Listeners.bind(
            loops,
            socket,
            acceptLimit,
            channel -> accept(channel, InetAddress.getLoopbackAddress(), port)));
  }

  /** Checks every open request against the policies and identities of now. */
  public void revalidate() {
    dispatchers.values().forEach(dispatcher -> dispatcher.loopContext().revalidate());
  }

  /** Resets an address's connections that are at least this old. Blocks until they are gone. */
  public void disconnect(InetAddress source, Duration minimumAge) {
    Set<EventLoop> busy = new HashSet<>();
    for (Connection connection : open.from(source)) {
      if (connection.age().compareTo(minimumAge) >= 0) {
        busy.add(connection.loop());
        connection.loop().execute(connection::reset);
      }
    }
    for (EventLoop loop : busy) {
      loop.submit(() -> {}).awaitUninterruptibly();
      // Netty tells a closed connection's requests in a later task, so wait for that too.
      loop.submit(() -> {}).awaitUninterruptibly();
    }
  }

  public int connections() {
    return open.count();
  }

  public boolean isDraining() {
    return draining;
  }

  /** Stops accepting, lets open requests finish for a while, and then cuts off the rest. */
  public void drain(Duration patience) {
    drainGraceNanos = patience.toNanos() / 20;
    draining = true;
    listeners.forEach(listener -> listener.close().awaitUninterruptibly());
    open.awaitNone(patience);
    open.all().forEach(connection -> connection.loop().execute(connection::reset));
    open.awaitNone(LAST_RECORDS);
  }

  /** Whether a connection that has been idle for this long must now close. */
  boolean closesAfterQuiet(long nanos) {
    return draining && nanos >= drainGraceNanos;
  }

  Auditor auditor() {
    return auditor;
  }

  ClientQuotas quotas() {
    return quotas;
  }

  Limits limits() {
    return limits;
  }

  LeafCertificateCache leafCache() {
    return leafCache;
  }

  OpenConnections open() {
    return open;
  }

  /** A flooding client's connection slot is freed late, which slows it even if it never reads. */
  void closed(Connection connection) {
    long delay = quotas.delayNanos(connection.account());
    if (delay == 0 || draining) {
      forget(connection);
    } else {
      connection.loop().schedule(() -> forget(connection), delay, TimeUnit.NANOSECONDS);
    }
  }

  private void forget(Connection connection) {
    connection.headerBudget().release();
    open.remove(connection);
  }

  private void accept(SocketChannel channel, Port port) {
    if (channel.remoteAddress() == null) {
      channel.close(); // Reset before it was accepted.
      return;
    }
    accept(channel, channel.remoteAddress().getAddress(), port);
  }

  private void accept(DuplexChannel channel, InetAddress source, Port port) {
    Dispatcher dispatcher = Objects.requireNonNull(dispatchers.get(channel.eventLoop()));
    ConnectionInfo connectionInfo = ConnectionInfo.of(source, port.style());
    Account account = connectionInfo.account();
    if (open.isSwamped(account) && quotas.delayNanos(account) > 0) {
      auditor.connectionDropped();
      channel.close();
      return;
    }
    auditor.pauseIfCongested(channel.parent());
    Connection connection = new Connection(channel, connectionInfo, dispatcher, this);
    channel.pipeline().addLast(connection);
    Refused overloaded = connection.count(port instanceof Port.OverTls).orElse(null);
    connectionInfo = connectionInfo.crowded(connection.wasCrowded());
    if (overloaded == null) {
      serve(connection, connectionInfo, port);
    } else if (port instanceof Port.Proxy || port instanceof Port.TransparentHttp) {
      Http1Connection.on(connection, connectionInfo).refuseUnread(overloaded);
      open.linger(connection).ifPresent(oldest -> oldest.loop().execute(oldest::drop));
    } else {
      dispatcher.refuse(connectionInfo, null, overloaded, null);
      connection.drop();
    }
  }

  private static void serve(Connection connection, ConnectionInfo connectionInfo, Port port) {
    if (port instanceof Port.TransparentTls) {
      SniResponder.on(connection, connectionInfo);
      return;
    }
    if (port instanceof Port.TransparentHttp) {
      Http1Connection.on(connection, connectionInfo);
      return;
    }
    if (port instanceof Port.OverTls secured) {
      SslHandler tls =
          connection.startTls(secured.tls().apply(connection.channel().alloc()).engine());
      tls.setHandshakeTimeoutMillis(connection.limits().handshakeTimeout().toMillis());
      connection.channel().pipeline().addLast(tls);
      if (secured.forwarded() != null) {
        Http1Connection.on(connection, connectionInfo, secured.forwarded());
        return;
      }
    }
    ProtocolDetector.onProxyPort(connection, connectionInfo);
  }
}
