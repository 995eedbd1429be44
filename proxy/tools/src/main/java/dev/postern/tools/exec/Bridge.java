package dev.postern.tools.exec;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;

/** Joins the sandbox's loopback ports to Postern's sockets. Runs inside it, so is untrusted. */
public final class Bridge {
  private Bridge() {}

  /**
   * Takes the proxy's port and socket, then any number of {@code forward PORT HOST PORT} and {@code
   * publish PORT SOCKET}. Closes stdout once it listens.
   */
  public static void main(String[] args) throws IOException {
    UnixDomainSocketAddress proxy = UnixDomainSocketAddress.of(args[1]);
    ServerSocketChannel proxyPort = listen(Integer.parseInt(args[0]));
    for (int next = 2; next < args.length; ) {
      boolean forward = args[next++].equals("forward");
      int port = Integer.parseInt(args[next++]);
      String target = args[next++];
      if (forward) {
        int targetPort = Integer.parseInt(args[next++]);
        ServerSocketChannel listener = listen(port);
        ByteRelay.daemon(() -> serve(listener, () -> tunnel(proxy, target, targetPort)));
      } else {
        ByteRelay.daemon(() -> publish(port, UnixDomainSocketAddress.of(target)));
      }
    }
    System.out.println("ready");
    System.out.close();
    serve(proxyPort, () -> SocketChannel.open(proxy));
  }

  private static ServerSocketChannel listen(int port) throws IOException {
    return ServerSocketChannel.open(StandardProtocolFamily.INET)
        .bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 1024);
  }

  private static void serve(ServerSocketChannel listener, ByteRelay.Opener opener) {
    try {
      while (true) {
        ByteRelay.start(listener.accept(), opener);
      }
    } catch (IOException e) {
      System.err.println("postern: the bridge to the proxy has failed: " + e.getMessage());
    }
  }

  /** By SOCKS5, since the proxy accepts a denied CONNECT in order to explain itself in HTTP. */
  private static SocketChannel tunnel(UnixDomainSocketAddress proxy, String host, int port)
      throws IOException {
    SocketChannel channel = SocketChannel.open(proxy);
    try {
      ask(channel, ByteBuffer.wrap(new byte[] {5, 1, 0}), 2);
      ByteBuffer request = ByteBuffer.allocate(7 + host.length());
      request.put(new byte[] {5, 1, 0, 3, (byte) host.length()}).put(host.getBytes(US_ASCII));
      ask(channel, request.putShort((short) port).flip(), 10);
      return channel;
    } catch (IOException e) {
      channel.close();
      throw e;
    }
  }

  /** The second byte of both replies is 0 for yes. */
  private static void ask(SocketChannel proxy, ByteBuffer request, int replyBytes)
      throws IOException {
    proxy.write(request);
    ByteBuffer reply = ByteBuffer.allocate(replyBytes);
    while (reply.hasRemaining() && proxy.read(reply) >= 0) {}
    if (reply.hasRemaining() || reply.get(1) != 0) {
      throw new ConnectException("the proxy refused");
    }
  }

  /** Keeps one connection waiting at the socket. Postern sends a byte when it has a caller. */
  private static void publish(int port, UnixDomainSocketAddress socket) {
    try {
      while (true) {
        SocketChannel waiting = SocketChannel.open(socket);
        if (waiting.read(ByteBuffer.allocate(1)) < 0) {
          return;
        }
        ByteRelay.start(waiting, () -> dialLocalhost(port));
      }
    } catch (IOException e) {
      // Postern is ending.
    }
  }

  /** A server that binds {@code localhost} gets either address, as its runtime prefers. */
  private static SocketChannel dialLocalhost(int port) throws IOException {
    try {
      return SocketChannel.open(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
    } catch (ConnectException e) {
      return SocketChannel.open(new InetSocketAddress(InetAddress.getAllByName("::1")[0], port));
    }
  }
}
