package dev.postern.engine.http;

import dev.postern.engine.workaround.GuardedEpoll;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollDatagramChannel;
import io.netty.channel.epoll.EpollDomainSocketChannel;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerDomainSocketChannel;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.DatagramChannel;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.channel.unix.DomainSocketAddress;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Path;

/** Epoll where the machine has it, and NIO elsewhere. */
public final class Transport {
  private static final boolean EPOLL = Epoll.isAvailable();

  private Transport() {}

  public static String name() {
    return EPOLL ? "epoll" : "NIO";
  }

  public static EventLoopGroup newLoops(String name, int threads) {
    return new MultiThreadIoEventLoopGroup(
        threads,
        new DefaultThreadFactory(name, true),
        EPOLL
            ? loop -> new GuardedEpoll(EpollIoHandler.newFactory().newHandler(loop))
            : NioIoHandler.newFactory());
  }

  public static ServerSocketChannel newListener() {
    return EPOLL ? new EpollServerSocketChannel() : new NioServerSocketChannel();
  }

  static ServerChannel newUnixListener() {
    return EPOLL ? new EpollServerDomainSocketChannel() : new NioServerDomainSocketChannel();
  }

  static SocketAddress unixAddress(Path socket) {
    return EPOLL ? new DomainSocketAddress(socket.toString()) : UnixDomainSocketAddress.of(socket);
  }

  public static SocketChannel newSocket() {
    return EPOLL ? new EpollSocketChannel() : new NioSocketChannel();
  }

  public static DatagramChannel newDatagramSocket() {
    return EPOLL ? new EpollDatagramChannel() : new NioDatagramChannel();
  }

  /** Whether the kernel has closed the connection. Only epoll can ask without writing. */
  public static boolean wasReset(Channel channel) {
    int tcpClose = 7;
    return channel instanceof EpollSocketChannel socket
        && socket.isActive()
        && socket.tcpInfo().state() == tcpClose;
  }

  /** Whether the peer of this Unix socket is known to be root. Only epoll can ask. */
  public static boolean isRootsPeer(Channel channel) {
    try {
      return channel instanceof EpollDomainSocketChannel socket
          && socket.peerCredentials().uid() == 0;
    } catch (IOException closed) {
      return false;
    }
  }
}
