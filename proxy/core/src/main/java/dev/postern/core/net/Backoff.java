package dev.postern.core.net;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/** Pauses between retries that double after each failure, with jitter. Not thread-safe. */
public final class Backoff {
  private final long firstNanos;
  private final long longestNanos;
  private long ceilingNanos;

  /** Both bounds are positive. Each pause is between half of its ceiling and the ceiling. */
  public Backoff(Duration first, Duration longest) {
    this.firstNanos = first.toNanos();
    this.longestNanos = longest.toNanos();
  }

  /** Counts one more failure, and returns how long to wait before the next try. */
  public Duration nextPause() {
    ceilingNanos = Math.min(longestNanos, Math.max(firstNanos, ceilingNanos * 2));
    return Duration.ofNanos(ThreadLocalRandom.current().nextLong(ceilingNanos / 2, ceilingNanos));
  }

  /** Call after a success: the next failure gets the first pause again. */
  public void reset() {
    ceilingNanos = 0;
  }

  /** Whether there has been a failure since the last reset. */
  public boolean isFailing() {
    return ceilingNanos > 0;
  }
}
