package dev.postern.engine.server;

import dev.postern.core.net.Authority;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.ConnectionInfo;
import dev.postern.engine.exchange.TunnelResponder;
import dev.postern.engine.http.RawLeg;
import io.netty.channel.ChannelHandler;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What CONNECT, SOCKS and SNI all do once the connection is allowed. */
abstract class AbstractTunnelResponder implements TunnelResponder {
  protected final Connection connection;
  private final ConnectionInfo connectionInfo;
  private final ChannelHandler earlyData;

  /** {@code earlyData} keeps what the client has sent early, and hands it on when it is removed. */
  AbstractTunnelResponder(
      Connection connection, ConnectionInfo connectionInfo, ChannelHandler earlyData) {
    this.connection = connection;
    this.connectionInfo = connectionInfo;
    this.earlyData = earlyData;
  }

  /** Sends the success reply, and leaves the early-data buffer last in the pipeline. */
  protected abstract void sayYes();

  @Override
  public final CompletableFuture<Named> readName() {
    NameReader reader = new NameReader(connection);
    if (connection.channel().isActive()) {
      connection.inputEnd().onReached(connection::drop);
      open(
          () -> {
            connection.channel().pipeline().addLast(reader);
            connection.setDeadline(
                connection.limits().handshakeTimeout(),
                () -> connection.failTunnel(NameSearch.noName()));
          });
    }
    return reader
        .name()
        .thenApply(host -> new Named(host, new SniResponder(connection, connectionInfo, reader)));
  }

  @Override
  public final void intercept(Authority target) {
    ConnectionInfo from = identifyAgain((known, why) -> connection.failTunnel(why));
    if (from != null && connection.channel().isActive()) {
      connection.inputEnd().onReached(connection::drop);
      open(() -> ProtocolDetector.inTunnel(connection, from, target));
    }
  }

  @Override
  public final void splice(Consumer<RawLeg> join) {
    identifyAgain((known, why) -> {}); // It has its permit already.
    connection.inputEnd().onReached(connection::forwardInputEnd);
    open(() -> join.accept(new RawLeg(connection.channel())));
  }

  /** A token's key may have been fetched only since the client asked. */
  private @Nullable ConnectionInfo identifyAgain(BiConsumer<ConnectionInfo, Refused> refuse) {
    return connectionInfo.account().client() != null
        ? connectionInfo
        : connection.identify(connectionInfo, connectionInfo.evidence().password(), refuse);
  }

  private void open(Runnable installNext) {
    sayYes();
    connection.clearDeadline();
    connection.onDrain(() -> {});
    installNext.run();
    connection.channel().config().setAutoRead(true);
    if (connection.channel().pipeline().context(earlyData) != null) {
      connection.channel().pipeline().remove(earlyData);
    }
  }
}
