package dev.postern.tools.exec;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;

/** Forwards a loopback port to the proxy's socket. Runs inside the sandbox, so is untrusted. */
public final class Bridge {
  private Bridge() {}

  /** Takes the port and the socket's path. Closes stdout once it listens. */
  public static void main(String[] args) throws IOException {
    UnixDomainSocketAddress proxy = UnixDomainSocketAddress.of(args[1]);
    try (ServerSocketChannel port = ServerSocketChannel.open(StandardProtocolFamily.INET)) {
      port.bind(
          new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0])), 1024);
      System.out.println("ready");
      System.out.close();
      while (true) {
        SocketChannel client = port.accept();
        new Thread(() -> serve(client, proxy)).start();
      }
    }
  }

  private static void serve(SocketChannel client, UnixDomainSocketAddress address) {
    try (client;
        SocketChannel proxy = SocketChannel.open(address)) {
      client.setOption(StandardSocketOptions.TCP_NODELAY, true);
      Thread up = new Thread(() -> copy(client, proxy));
      up.start();
      copy(proxy, client);
      up.join();
    } catch (IOException | InterruptedException e) {
      // The client sees its connection close, and stderr is the command's.
    }
  }

  private static void copy(SocketChannel from, SocketChannel to) {
    ByteBuffer buffer = ByteBuffer.allocate(32 * 1024);
    try {
      while (read(from, buffer.clear(), to) >= 0) {
        buffer.flip();
        while (buffer.hasRemaining()) {
          to.write(buffer);
        }
      }
      to.shutdownOutput();
    } catch (IOException e) {
      // A peer that stopped reading may still respond, and the other direction delivers that.
    }
  }

  private static int read(SocketChannel from, ByteBuffer buffer, SocketChannel to)
      throws IOException {
    try {
      return from.read(buffer);
    } catch (IOException e) {
      to.close();
      throw e;
    }
  }
}
