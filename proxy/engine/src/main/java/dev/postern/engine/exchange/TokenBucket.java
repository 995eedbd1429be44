package dev.postern.engine.exchange;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** A token bucket that can be overdrawn. */
final class TokenBucket {
  private final double costNanos;
  private final long burstNanos;
  private final AtomicLong fullAt = new AtomicLong(System.nanoTime());

  TokenBucket(long perSecond, int burstSeconds) {
    costNanos = (double) TimeUnit.SECONDS.toNanos(1) / perSecond;
    burstNanos = TimeUnit.SECONDS.toNanos(burstSeconds);
  }

  void spend() {
    spend(1);
  }

  void spend(long tokens) {
    long now = System.nanoTime();
    fullAt.updateAndGet(before -> now + Math.max(0, before - now) + (long) (tokens * costNanos));
  }

  /** How long until it is no longer overdrawn. */
  long debtNanos() {
    return Math.max(0, fullAt.get() - System.nanoTime() - burstNanos);
  }

  boolean isFull() {
    return fullAt.get() - System.nanoTime() <= 0;
  }
}
