package dev.postern.engine.secret;

import com.github.benmanes.caffeine.cache.Ticker;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/** Nanoseconds since the start, so that moments compare with {@code <} and one can be never. */
final class MonotonicClock {
  static final long NEVER = Long.MAX_VALUE;
  static final long SECOND = TimeUnit.SECONDS.toNanos(1);
  static final long MINUTE = 60 * SECOND;
  private static final long MAX_SECONDS = TimeUnit.DAYS.toSeconds(3650);

  private final Ticker ticker;
  private final long origin;

  MonotonicClock(Ticker ticker) {
    this.ticker = ticker;
    this.origin = ticker.read();
  }

  long now() {
    return ticker.read() - origin;
  }

  /** A time to live from Vault, cut so that no sum overflows. */
  static long seconds(long count) {
    return Math.max(0, Math.min(count, MAX_SECONDS)) * SECOND;
  }

  /** When to renew something that lasts this long. Spread, so that a fleet is not in step. */
  static long renewalDelay(long life) {
    return (long) (life * ThreadLocalRandom.current().nextDouble(0.5, 0.6));
  }

  /** Vault tells of a maximum TTL only by granting less than before. */
  static boolean shrank(long granted, long usual) {
    return granted < usual - usual / 10;
  }
}
