package dev.postern.engine.server;

import dev.postern.core.net.Descriptors;
import dev.postern.core.net.Limits;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.net.InetAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** Counts connections, in all and from each address. */
final class OpenConnections {
  /** Beyond the limits, for connections that stay only to read their refusal. */
  private static final int SPARE_PER_CLIENT = 32;

  private static final int SPARE = Descriptors.OF_PROCESS.refusedConnections();

  private final Limits limits;
  private final Set<Connection> all = new HashSet<>();
  private final Set<Connection> admitted = new HashSet<>();
  private final Set<Connection> lingering = new LinkedHashSet<>();
  private final Map<InetAddress, Integer> bySource = new HashMap<>();

  OpenConnections(Limits limits) {
    this.limits = limits;
  }

  /** The most that stay open at once. */
  int capacity() {
    return limits.maxConnections() + SPARE;
  }

  /** Whether refusing this client would evict a connection that is still reading its refusal. */
  synchronized boolean isSwamped(InetAddress source) {
    return bySource.getOrDefault(source, 0) >= limits.maxConnectionsPerClient() + SPARE_PER_CLIENT
        || all.size() >= capacity();
  }

  /** Counts it, and returns the refusal if it is over a limit. */
  synchronized Optional<Refused> add(Connection connection) {
    all.add(connection);
    if (bySource.merge(connection.source(), 1, Integer::sum) > limits.maxConnectionsPerClient()) {
      return overloaded(
          "This sandbox has " + limits.maxConnectionsPerClient() + " connections open.");
    }
    if (admitted.size() >= limits.maxConnections()) {
      return overloaded("The proxy has as many connections open as it may.");
    }
    admitted.add(connection);
    return Optional.empty();
  }

  /** Marks the connection as refused. Returns an older refused one to evict, if any. */
  synchronized Optional<Connection> linger(Connection refused) {
    if (!all.contains(refused)) {
      return Optional.empty();
    }
    lingering.add(refused);
    List<Connection> own =
        lingering.stream().filter(other -> other.source().equals(refused.source())).toList();
    if (own.size() <= SPARE_PER_CLIENT && lingering.size() <= SPARE) {
      return Optional.empty();
    }
    Connection oldest = own.size() > SPARE_PER_CLIENT ? own.get(0) : lingering.iterator().next();
    lingering.remove(oldest);
    return Optional.of(oldest);
  }

  synchronized void remove(Connection connection) {
    admitted.remove(connection);
    lingering.remove(connection);
    if (all.remove(connection)) {
      bySource.computeIfPresent(connection.source(), (source, n) -> n == 1 ? null : n - 1);
    }
    if (all.isEmpty()) {
      notifyAll();
    }
  }

  synchronized int count() {
    return all.size();
  }

  synchronized List<Connection> all() {
    return List.copyOf(all);
  }

  synchronized List<Connection> from(InetAddress source) {
    return bySource.containsKey(source)
        ? all.stream().filter(connection -> connection.source().equals(source)).toList()
        : List.of();
  }

  synchronized void awaitNone(Duration patience) {
    long deadline = System.nanoTime() + patience.toNanos();
    try {
      while (!all.isEmpty() && deadline - System.nanoTime() > 0) {
        TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private static Optional<Refused> overloaded(String detail) {
    return Optional.of(new Refused(Reason.OVERLOADED, detail));
  }
}
