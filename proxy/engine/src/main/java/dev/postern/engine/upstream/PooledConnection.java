package dev.postern.engine.upstream;

import dev.postern.engine.http.OriginLeg;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/** A connection to an origin, as its pool sees it. */
interface PooledConnection {
  InetAddress address();

  /** Whether it serves many requests at once, and so stays in the pool while in use. */
  boolean isMultiplexed();

  /** A leg for one request, or null if there is no room for one now. */
  @Nullable OriginLeg lease();

  /** Whether it has been idle for too long, or can serve no further request. */
  boolean isSpent(long nowNanos);

  void close();
}
