package dev.postern.engine.server;

import dev.postern.engine.exchange.ConnectionInfo;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;

/** Looks at the first byte on the proxy port, to tell SOCKS5 from HTTP. */
final class ProxyProtocolDetector extends ChannelInboundHandlerAdapter {
  private final Connection connection;
  private final ConnectionInfo connectionInfo;

  private ProxyProtocolDetector(Connection connection, ConnectionInfo connectionInfo) {
    this.connection = connection;
    this.connectionInfo = connectionInfo;
  }

  static void on(Connection connection, ConnectionInfo connectionInfo) {
    connection.channel().pipeline().addLast(new ProxyProtocolDetector(connection, connectionInfo));
    connection.onDrain(connection::drop);
    connection.setDeadline(connection.limits().headerTimeout(), connection::drop);
  }

  @Override
  public void channelRead(ChannelHandlerContext ctx, Object message) {
    ByteBuf bytes = (ByteBuf) message;
    if (!bytes.isReadable()) {
      bytes.release();
      return;
    }
    if (bytes.getByte(bytes.readerIndex()) == SocksHandshake.VERSION) {
      SocksHandshake.on(connection, connectionInfo);
    } else {
      Http1Connection.on(connection, connectionInfo);
    }
    ctx.pipeline().remove(this);
    ctx.fireChannelRead(bytes);
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
    connection.failed(cause);
  }
}
