package dev.postern.engine.server;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.postern.core.identity.Evidence;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.ConnectionInfo;
import dev.postern.engine.exchange.ConnectionInfo.Tunnel;
import dev.postern.engine.workaround.HalfCloseSslHandler;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.SslHandler;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.jspecify.annotations.Nullable;

/**
 * Looks at the first bytes: SOCKS5, HTTP/1.1 or HTTP/2 on the proxy port, and TLS or HTTP inside a
 * tunnel.
 */
final class ProtocolDetector extends ChannelInboundHandlerAdapter {
  private static final byte TLS_HANDSHAKE = 0x16;

  private final Connection connection;
  private final ConnectionInfo from;
  private final @Nullable Authority tunnelTarget;

  private ProtocolDetector(
      Connection connection, ConnectionInfo from, @Nullable Authority tunnelTarget) {
    this.connection = connection;
    this.from = from;
    this.tunnelTarget = tunnelTarget;
  }

  static void onProxyPort(Connection connection, ConnectionInfo from) {
    connection.channel().pipeline().addLast(new ProtocolDetector(connection, from, null));
    connection.onDrain(connection::drop);
    connection.setDeadline(connection.limits().headerTimeout(), connection::drop);
  }

  static void inTunnel(Connection connection, ConnectionInfo from, Authority target) {
    connection.channel().pipeline().addLast(new ProtocolDetector(connection, from, target));
    connection.setDeadline(
        connection.limits().handshakeTimeout(),
        () -> connection.failTunnel(Refused.badRequest("The tunnel was silent for too long.")));
  }

  @Override
  public void channelRead(ChannelHandlerContext ctx, Object message) {
    ByteBuf bytes = (ByteBuf) message;
    if (!bytes.isReadable()) {
      bytes.release();
      return;
    }
    byte first = bytes.getByte(bytes.readerIndex());
    if (tunnelTarget == null) {
      startProxyProtocol(bytes);
    } else if (first == TLS_HANDSHAKE) {
      Interception.on(connection, from, tunnelTarget);
    } else if (looksLikeHttp(bytes)) {
      Tunnel plain = new Tunnel(tunnelTarget, Scheme.HTTP, null);
      Http1Connection.on(connection, from.inside(plain));
    } else {
      bytes.release();
      connection.failTunnel(
          Refused.badRequest("Only a rule with tunnel: true lets other protocols pass."));
      return;
    }
    ctx.pipeline().remove(this);
    ctx.fireChannelRead(bytes);
  }

  private void startProxyProtocol(ByteBuf bytes) {
    HalfCloseSslHandler tls = connection.tls();
    ConnectionInfo caller =
        tls == null
            ? from
            : from.showing(new Evidence(from.source(), null, chainOf(tls)), from.account());
    if (bytes.getByte(bytes.readerIndex()) == SocksHandshake.VERSION) {
      SocksHandshake.on(connection, caller);
    } else if (tls != null && start(bytes).equals("PRI ")) {
      // Not by ALPN: Go's client agrees on h2 with a proxy, and then sends CONNECT in HTTP/1.1.
      tls.passAll();
      Http2Connection.on(connection, caller);
    } else {
      Http1Connection.on(connection, caller);
    }
  }

  private static List<X509Certificate> chainOf(SslHandler tls) {
    try {
      return Stream.of(tls.engine().getSession().getPeerCertificates())
          .map(X509Certificate.class::cast)
          .toList();
    } catch (SSLPeerUnverifiedException none) {
      return List.of();
    }
  }

  private static String start(ByteBuf bytes) {
    return bytes.toString(bytes.readerIndex(), Math.min(4, bytes.readableBytes()), US_ASCII);
  }

  private static boolean looksLikeHttp(ByteBuf bytes) {
    String start = start(bytes);
    return (Character.isLetter(start.charAt(0)) || start.charAt(0) == '\r')
        && !start.equals("SSH-");
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
    connection.failed(cause);
  }
}
