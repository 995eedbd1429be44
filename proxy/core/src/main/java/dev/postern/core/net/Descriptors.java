package dev.postern.core.net;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Divides the process's file descriptors among their users, so that none can starve another.
 *
 * @param limit {@code ulimit -n}, which the JVM has raised to the hard limit
 */
public record Descriptors(int limit) {
  public static final Descriptors OF_PROCESS = new Descriptors(readLimit());

  /** Below this, too little is left for clients. */
  public static final int FEWEST = 256;

  /** For each port: sockets that were accepted, and are about to be counted or closed. */
  public static final int IN_TRANSIT = 8;

  /** Connections to the admin port, and as many again to the DNS responder. */
  public int sideConnections() {
    return part(64, 8, 1024);
  }

  /** Connections over a limit, which stay only to read their refusal. */
  public int refusedConnections() {
    return part(32, 8, 256);
  }

  /** Pooled connections to origins that no request is using. */
  public int idleOrigins() {
    return limit / 16;
  }

  /** Sockets to a host's further addresses, while its first has not answered. */
  public int extraDials() {
    return limit / 64;
  }

  /** What is left: one for each client connection, and one for each request's lookup or origin. */
  public int forTraffic() {
    // The JVM, event loops, listeners, the audit log, policy files, Vault and the Kubernetes API.
    int own = 64 + part(32, 0, 1024);
    int ports = 2 * sideConnections() + refusedConnections() + 3 * IN_TRANSIT;
    return Math.max(8, limit - own - ports - idleOrigins() - extraDials());
  }

  private int part(int divisor, int least, int most) {
    return Math.max(least, Math.min(most, limit / divisor));
  }

  /** The management API knows it too, but would add its module and classes to every sidecar. */
  private static int readLimit() {
    try {
      Matcher line =
          Pattern.compile("Max open files +(\\d{1,9}) ")
              .matcher(Files.readString(Path.of("/proc/self/limits")));
      return line.find() ? Integer.parseInt(line.group(1)) : Integer.MAX_VALUE;
    } catch (IOException notLinux) {
      return Integer.MAX_VALUE;
    }
  }
}
