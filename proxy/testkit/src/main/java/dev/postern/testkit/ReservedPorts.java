package dev.postern.testkit;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Loopback ports for programs that must be told their port in advance.
 *
 * <p>Each port is below the range that the kernel hands out, and stays bound until this JVM ends,
 * so no other test run can reserve it. Linux still lets a server listen there if it sets
 * SO_REUSEADDR, as servers do. Other systems do not, so there the port is only checked.
 */
public final class ReservedPorts {
  private static final int FIRST = 20_000;
  private static final int COUNT = 12_768;
  private static final List<Socket> HOLDERS = new ArrayList<>();
  private static int last = ThreadLocalRandom.current().nextInt(COUNT);

  private ReservedPorts() {}

  public static synchronized int next() {
    for (int tries = 0; tries < COUNT; tries++) {
      last = (last + 1) % COUNT;
      try {
        hold(FIRST + last);
        return FIRST + last;
      } catch (IOException taken) {
        // The next port may be free.
      }
    }
    throw new AssertionError("no loopback port is free");
  }

  @SuppressWarnings("AddressSelection") // A literal has one address.
  private static void hold(int port) throws IOException {
    Socket holder = new Socket();
    try {
      holder.bind(new InetSocketAddress("127.0.0.1", port));
      // Only after the bind, which must fail if another run holds the port.
      holder.setReuseAddress(true);
      HOLDERS.add(holder);
    } finally {
      if (!holder.isBound() || !System.getProperty("os.name").equals("Linux")) {
        holder.close();
      }
    }
  }
}
