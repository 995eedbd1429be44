package dev.postern.engine.server;

import dev.postern.core.net.Authority;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.ConnectionInfo;
import dev.postern.engine.http.ClientLeg;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.handler.codec.socksx.v5.DefaultSocks5CommandResponse;
import io.netty.handler.codec.socksx.v5.Socks5AddressType;
import io.netty.handler.codec.socksx.v5.Socks5CommandStatus;
import io.netty.handler.codec.socksx.v5.Socks5ServerEncoder;
import java.util.function.Consumer;

/** Answers a SOCKS5 CONNECT. The reply names no address, so none of the proxy's is given away. */
final class SocksResponder extends AbstractTunnelResponder {
  SocksResponder(Connection connection, ConnectionInfo connectionInfo, EarlyDataBuffer earlyData) {
    super(connection, connectionInfo, earlyData);
  }

  static ChannelFuture reply(Connection connection, Socks5CommandStatus status) {
    return connection
        .channel()
        .writeAndFlush(new DefaultSocks5CommandResponse(status, Socks5AddressType.IPv4));
  }

  @Override
  protected void sayYes() {
    reply(connection, Socks5CommandStatus.SUCCESS);
    connection.channel().pipeline().remove(Socks5ServerEncoder.class);
  }

  /** SOCKS has no room for a reason, so what is likely to be HTTP is refused in HTTP. */
  @Override
  public boolean refusesOutright(Refused why, Authority target) {
    return why.status() == 407 || (target.port() != 443 && target.port() != 80);
  }

  @Override
  public void refuse(Refused why, Consumer<ClientLeg> inHttp) {
    Socks5CommandStatus status =
        switch (why.reason()) {
          case UPSTREAM_DNS -> Socks5CommandStatus.HOST_UNREACHABLE;
          case UPSTREAM_CONNECT -> Socks5CommandStatus.CONNECTION_REFUSED;
          case UPSTREAM_TIMEOUT -> Socks5CommandStatus.TTL_EXPIRED;
          default ->
              why.reason().isError() ? Socks5CommandStatus.FAILURE : Socks5CommandStatus.FORBIDDEN;
        };
    reply(connection, status).addListener(ChannelFutureListener.CLOSE);
  }
}
