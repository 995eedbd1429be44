package dev.postern.engine.http;

import dev.postern.core.refusal.Misconfigured;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.socket.DuplexChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.file.Path;
import java.util.function.Consumer;

/** Opens listening ports. */
public final class Listeners {
  private Listeners() {}

  /** {@code setting} is what the operator would change if the address cannot be had. */
  public static Channel bind(
      EventLoopGroup loops,
      InetSocketAddress address,
      String setting,
      Consumer<SocketChannel> accepted)
      throws Misconfigured {
    return bind(loops, address, setting, new AcceptLimit(Integer.MAX_VALUE), accepted);
  }

  public static Channel bind(
      EventLoopGroup loops,
      InetSocketAddress address,
      String setting,
      AcceptLimit limit,
      Consumer<SocketChannel> accepted)
      throws Misconfigured {
    return channelOf(
        bind(loops, Transport::newListener, address, limit, accepted), address, setting);
  }

  /** The channel of a finished bind, or why there is none. */
  public static Channel channelOf(ChannelFuture bound, InetSocketAddress address, String setting)
      throws Misconfigured {
    if (!bound.isSuccess()) {
      String cause = String.valueOf(bound.cause().getMessage());
      throw new Misconfigured(
          "cannot listen on %s: %s (choose another address for `%s`)"
              .formatted(
                  NetUtil.toSocketAddressString(address),
                  cause.substring(cause.lastIndexOf(':') + 1).strip(),
                  setting));
    }
    return bound.channel();
  }

  /** A Unix socket, which only those who can enter its folder reach. */
  public static Channel bind(
      EventLoopGroup loops, Path socket, AcceptLimit limit, Consumer<DuplexChannel> accepted)
      throws Misconfigured {
    ChannelFuture bound =
        bind(loops, Transport::newUnixListener, Transport.unixAddress(socket), limit, accepted);
    if (!bound.isSuccess()) {
      throw new Misconfigured("cannot listen on " + socket + ": " + bound.cause().getMessage());
    }
    return bound.channel();
  }

  private static <C extends Channel> ChannelFuture bind(
      EventLoopGroup loops,
      ChannelFactory<ServerChannel> listener,
      SocketAddress address,
      AcceptLimit limit,
      Consumer<C> accepted) {
    return new ServerBootstrap()
        .group(loops)
        .channelFactory(listener)
        .handler(limit)
        .childHandler(
            new ChannelInitializer<C>() {
              @Override
              protected void initChannel(C channel) {
                accepted.accept(channel);
              }
            })
        .bind(address)
        .awaitUninterruptibly();
  }
}
