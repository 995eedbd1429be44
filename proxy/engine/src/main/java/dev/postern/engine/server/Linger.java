package dev.postern.engine.server;

import dev.postern.engine.http.Outbox;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCountUtil;
import java.time.Duration;

/**
 * Closes on a client that may still be sending. A plain close would answer its next bytes with a
 * reset, which destroys the response before the client has read it.
 */
final class Linger extends ChannelInboundHandlerAdapter {
  static final Duration TIME = Duration.ofSeconds(5);

  private Linger() {}

  static void thenClose(Connection connection, Outbox outbox) {
    DuplexChannel channel = connection.channel();
    channel.pipeline().addFirst(new Linger());
    channel.config().setAutoRead(true);
    connection.setDeadline(TIME, connection::drop);
    connection.inputEnd().onReached(() -> outbox.whenSent(sent -> connection.drop()));
    outbox.whenSent(
        sent -> {
          SslHandler tls = connection.tls();
          if (tls == null) {
            channel.shutdownOutput();
          } else {
            tls.closeOutbound().addListener(alerted -> channel.shutdownOutput());
          }
        });
  }

  @Override
  public void channelRead(ChannelHandlerContext ctx, Object message) {
    ReferenceCountUtil.release(message);
  }
}
