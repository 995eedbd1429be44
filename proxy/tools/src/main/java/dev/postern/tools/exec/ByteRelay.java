package dev.postern.tools.exec;

import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;

/** Copies bytes both ways between a TCP connection and a Unix one. A half-close is passed on. */
final class ByteRelay {
  /** Opens the second connection. */
  interface Opener {
    SocketChannel open() throws IOException;
  }

  private ByteRelay() {}

  /** Relays on threads of its own, and closes both connections at the end. */
  static void start(SocketChannel first, Opener opener) {
    daemon(
        () -> {
          try (first;
              SocketChannel second = opener.open()) {
            Thread up = daemon(() -> copy(first, second));
            copy(second, first);
            up.join();
          } catch (IOException | InterruptedException | UnsupportedAddressTypeException e) {
            // The peer sees its connection close, and stderr is the command's.
          }
        });
  }

  static Thread daemon(Runnable task) {
    Thread thread = new Thread(task);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  private static void copy(SocketChannel from, SocketChannel to) {
    ByteBuffer buffer = ByteBuffer.allocate(32 * 1024);
    try {
      if (to.supportedOptions().contains(StandardSocketOptions.TCP_NODELAY)) {
        to.setOption(StandardSocketOptions.TCP_NODELAY, true);
      }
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
