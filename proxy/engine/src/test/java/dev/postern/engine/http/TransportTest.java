package dev.postern.engine.http;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.DatagramChannel;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class TransportTest {
  private static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

  @Test
  void heirOfADescriptorGetsNoEventOfTheSocketBeforeIt() throws Exception {
    EventLoopGroup loops = Transport.newLoops("test", 1);
    try (DatagramSocket sender = new DatagramSocket(ANY_PORT)) {
      EventLoop loop = loops.next();
      List<DatagramChannel> pair =
          List.of(Transport.newDatagramSocket(), Transport.newDatagramSocket());
      AtomicInteger strayEvents = new AtomicInteger();
      CompletableFuture<Void> turnOver = new CompletableFuture<>();
      for (int i = 0; i < 2; i++) {
        DatagramChannel other = pair.get(1 - i);
        pair.get(i)
            .pipeline()
            .addLast(
                onEvent(
                    () -> {
                      other.close().syncUninterruptibly();
                      DatagramChannel heir = Transport.newDatagramSocket();
                      heir.pipeline().addLast(onEvent(strayEvents::incrementAndGet));
                      loop.register(heir).syncUninterruptibly();
                      loop.execute(() -> turnOver.complete(null));
                    }));
        loop.register(pair.get(i)).sync().channel().bind(ANY_PORT).sync();
      }

      // Sent from the loop, so that both sockets are ready in the same turn.
      loop.submit(
              () -> {
                for (DatagramChannel socket : pair) {
                  sender.send(new DatagramPacket(new byte[1], 1, socket.localAddress()));
                }
                return null;
              })
          .get();

      turnOver.get(10, TimeUnit.SECONDS);
      assertThat(strayEvents).hasValue(0);
    } finally {
      loops.shutdownGracefully(0, 1, TimeUnit.SECONDS).sync();
    }
  }

  private static ChannelInboundHandlerAdapter onEvent(Runnable action) {
    return new ChannelInboundHandlerAdapter() {
      @Override
      public void channelReadComplete(ChannelHandlerContext ctx) {
        action.run();
      }
    };
  }
}
