package dev.postern.engine.server;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Multiset;
import com.google.common.collect.SetMultimap;
import dev.postern.core.identity.Account;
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

/** Counts connections, in all and for each account. */
final class OpenConnections {
  /** Beyond the limits, for connections that stay only to read their refusal. */
  private static final int SPARE_PER_CLIENT = 32;

  private static final int SPARE = Descriptors.OF_PROCESS.refusedConnections();

  private final Limits limits;
  private final Map<Connection, Account> all = new HashMap<>();
  private final Set<Connection> admitted = new HashSet<>();
  private final Set<Connection> lingering = new LinkedHashSet<>();
  private final Multiset<Account> byAccount = HashMultiset.create();

  /** Those on a TLS port that have not yet shown whose they are, oldest first. */
  private final SetMultimap<InetAddress, Connection> strangers = LinkedHashMultimap.create();

  OpenConnections(Limits limits) {
    this.limits = limits;
  }

  /** The most that stay open at once. */
  int capacity() {
    return limits.maxConnections() + SPARE;
  }

  /** Whether refusing this client would evict a connection that is still reading its refusal. */
  synchronized boolean isSwamped(Account account) {
    return byAccount.count(account) >= limits.maxConnectionsPerClient() + SPARE_PER_CLIENT
        || all.size() >= capacity();
  }

  /** Counts it, and returns the refusal if it is over a limit. */
  synchronized Optional<Refused> add(Connection connection, Account account) {
    all.put(connection, account);
    if (byAccount.add(account, 1) >= limits.maxConnectionsPerClient()) {
      return Optional.of(tooMany());
    }
    if (admitted.size() >= limits.maxConnections()) {
      return Optional.of(
          new Refused(Reason.OVERLOADED, "The proxy has as many connections open as it may."));
    }
    admitted.add(connection);
    return Optional.empty();
  }

  /**
   * As {@link #add}, where many clients may be behind the address. At its limit the oldest stranger
   * makes room, or one sandbox's silent connections would lock out all the others.
   *
   * @param onCrowded runs if one had to
   */
  synchronized Optional<Refused> addStranger(Connection connection, Runnable onCrowded) {
    Account address = Account.of(connection.source());
    Set<Connection> waiting = strangers.get(connection.source());
    if (byAccount.count(address) >= limits.maxConnectionsPerClient() && !waiting.isEmpty()) {
      onCrowded.run();
      Connection oldest = waiting.iterator().next();
      remove(oldest);
      oldest.loop().execute(oldest::drop);
    }
    waiting.add(connection);
    return add(connection, address);
  }

  /** Counts it for a client that is now known. If that is refused, it is counted as before. */
  synchronized void transfer(Connection connection, Account account) throws Refused {
    Account before = all.get(connection);
    if (before == null
        || (!before.equals(account)
            && byAccount.count(account) >= limits.maxConnectionsPerClient())) {
      throw tooMany();
    }
    strangers.remove(connection.source(), connection);
    byAccount.remove(before);
    byAccount.add(account);
    all.put(connection, account);
  }

  /** Marks the connection as refused. Returns an older refused one to evict, if any. */
  synchronized Optional<Connection> linger(Connection refused) {
    if (!all.containsKey(refused)) {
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
    strangers.remove(connection.source(), connection);
    byAccount.remove(all.remove(connection));
    if (all.isEmpty()) {
      notifyAll();
    }
  }

  synchronized int count() {
    return all.size();
  }

  synchronized List<Connection> all() {
    return List.copyOf(all.keySet());
  }

  /** Those of a client that is known by its address. */
  synchronized List<Connection> from(InetAddress source) {
    return byAccount.contains(Account.of(source))
        ? all.keySet().stream().filter(connection -> connection.source().equals(source)).toList()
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

  private Refused tooMany() {
    return new Refused(
        Reason.OVERLOADED,
        "This sandbox has " + limits.maxConnectionsPerClient() + " connections open.");
  }
}
