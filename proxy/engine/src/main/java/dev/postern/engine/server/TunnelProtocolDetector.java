package dev.postern.engine.server;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.ConnectionInfo;
import dev.postern.engine.exchange.ConnectionInfo.Tunnel;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;

/** Looks at a tunnel's first byte, to tell TLS from plain HTTP. */
final class TunnelProtocolDetector extends ChannelInboundHandlerAdapter {
  private static final byte TLS_HANDSHAKE = 0x16;

  private final Connection connection;
  private final ConnectionInfo connectionInfo;
  private final Authority target;

  private TunnelProtocolDetector(
      Connection connection, ConnectionInfo connectionInfo, Authority target) {
    this.connection = connection;
    this.connectionInfo = connectionInfo;
    this.target = target;
  }

  static void on(Connection connection, ConnectionInfo connectionInfo, Authority target) {
    connection
        .channel()
        .pipeline()
        .addLast(new TunnelProtocolDetector(connection, connectionInfo, target));
    connection.setDeadline(
        connection.limits().handshakeTimeout(),
        () ->
            connection.failTunnel(
                new Refused(Reason.BAD_REQUEST, "The tunnel was silent for too long.")));
  }

  @Override
  public void channelRead(ChannelHandlerContext ctx, Object message) {
    ByteBuf bytes = (ByteBuf) message;
    if (!bytes.isReadable()) {
      bytes.release();
      return;
    }
    if (bytes.getByte(bytes.readerIndex()) == TLS_HANDSHAKE) {
      Interception.on(connection, connectionInfo, target);
    } else if (!looksLikeHttp(bytes)) {
      bytes.release();
      connection.failTunnel(
          new Refused(
              Reason.BAD_REQUEST, "Only a rule with tunnel: true lets other protocols pass."));
      return;
    } else {
      Tunnel plain = new Tunnel(target, Scheme.HTTP, null);
      Http1Connection.on(
          connection,
          new ConnectionInfo(connectionInfo.source(), connectionInfo.password(), plain));
    }
    ctx.pipeline().remove(this);
    ctx.fireChannelRead(bytes);
  }

  private static boolean looksLikeHttp(ByteBuf bytes) {
    String start =
        bytes.toString(bytes.readerIndex(), Math.min(4, bytes.readableBytes()), US_ASCII);
    return (Character.isLetter(start.charAt(0)) || start.charAt(0) == '\r')
        && !start.equals("SSH-");
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
    connection.failed(cause);
  }
}
