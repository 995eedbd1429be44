package dev.postern.engine.upstream;

import dev.postern.engine.http.OriginLeg;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One event loop's connections that can take another request. */
final class Pool {
  /** Shorter than most servers' own limit, so that they seldom close one as it is reused. */
  static final long IDLE_NANOS = Duration.ofSeconds(30).toNanos();

  private static final int MAX_PER_ROUTE = 256;
  private static final int MAX_IN_ALL = 2048;

  private final Map<Route, List<PooledConnection>> routes = new HashMap<>();
  private int size;

  @Nullable OriginLeg lease(Route route, VettedAddresses vetted, boolean needsHttp1) {
    List<PooledConnection> connections = routes.getOrDefault(route, List.of());
    // Newest first, which lets the surplus of a burst grow old and close.
    for (int i = connections.size() - 1; i >= 0; i--) {
      PooledConnection connection = connections.get(i);
      if ((needsHttp1 && connection.isMultiplexed())
          || !vetted.all().contains(connection.address())) {
        continue;
      }
      OriginLeg leg = connection.lease();
      if (leg != null) {
        if (!connection.isMultiplexed()) {
          connections.remove(i);
          size--;
        }
        return leg;
      }
    }
    return null;
  }

  /** Returns false if the pool is full. */
  boolean offer(Route route, PooledConnection connection) {
    List<PooledConnection> connections = routes.computeIfAbsent(route, key -> new ArrayList<>());
    if (size >= MAX_IN_ALL || connections.size() >= MAX_PER_ROUTE) {
      return false;
    }
    size++;
    return connections.add(connection);
  }

  void closeSpent(long nowNanos) {
    List<PooledConnection> spent = new ArrayList<>();
    routes.forEach(
        (route, connections) ->
            connections.removeIf(
                one -> (route.hasEnded() || one.isSpent(nowNanos)) && spent.add(one)));
    routes.values().removeIf(List::isEmpty);
    size -= spent.size();
    spent.forEach(PooledConnection::close);
  }
}
