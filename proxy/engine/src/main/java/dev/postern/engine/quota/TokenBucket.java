package dev.postern.engine.quota;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/** A token bucket, kept as the moment at which it will be full again. Any thread may use it. */
public final class TokenBucket {
  private final double nanosPerToken;
  private final long capacityNanos;
  private final AtomicLong fullAt = new AtomicLong(System.nanoTime());

  /** Holds {@code burstSeconds} of tokens. */
  public TokenBucket(long perSecond, int burstSeconds) {
    this(perSecond * burstSeconds, Duration.ofSeconds(burstSeconds));
  }

  /** Holds {@code capacity} tokens, and refills that many in {@code period}. */
  TokenBucket(long capacity, Duration period) {
    capacityNanos = period.toNanos();
    nanosPerToken = (double) capacityNanos / capacity;
  }

  /** Takes one token if there is one, and returns 0. Otherwise returns the wait, in nanoseconds. */
  public long tryTake() {
    while (true) {
      long now = System.nanoTime();
      long before = fullAt.get();
      long debt = Math.max(0, before - now) + (long) nanosPerToken;
      if (debt > capacityNanos) {
        return debt - capacityNanos;
      }
      if (fullAt.compareAndSet(before, now + debt)) {
        return 0;
      }
    }
  }

  /** Takes the tokens even if that overdraws the bucket. A negative number gives some back. */
  public void spend(long tokens) {
    long now = System.nanoTime();
    fullAt.updateAndGet(
        before -> now + Math.max(0, before - now) + (long) (tokens * nanosPerToken));
  }

  /** How long until the bucket is no longer overdrawn. */
  long debtNanos() {
    return Math.max(0, fullAt.get() - System.nanoTime() - capacityNanos);
  }

  boolean isFull() {
    return fullAt.get() - System.nanoTime() <= 0;
  }
}
