package dev.postern.engine.secret;

import com.github.benmanes.caffeine.cache.Ticker;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/** Nanoseconds since the start, so that times compare with {@code <} and with {@link #NEVER}. */
public final class MonotonicClock {
  public static final long NEVER = Long.MAX_VALUE;
  public static final long SECOND = TimeUnit.SECONDS.toNanos(1);
  public static final long MINUTE = 60 * SECOND;

  private final Ticker ticker;
  private final long origin;

  public MonotonicClock(Ticker ticker) {
    this.ticker = ticker;
    this.origin = ticker.read();
  }

  public long now() {
    return ticker.read() - origin;
  }

  /**
   * When to renew something that lasts this long. Jittered, so that replicas do not renew in step.
   */
  public static long renewalDelay(long life) {
    return (long) (life * ThreadLocalRandom.current().nextDouble(0.5, 0.6));
  }

  /**
   * When to stop sending a value that lives this long from {@code from}. It is early, since issuers
   * round to seconds, and a request has yet to reach its origin.
   */
  public static long endOfUse(long from, Duration life) throws SecretUnavailable {
    if (life.isNegative() || life.isZero()) {
      throw SecretUnavailable.withdrawn("it has expired, by this machine's clock");
    }
    long nanos = Math.min(TimeUnit.NANOSECONDS.convert(life), TimeUnit.DAYS.toNanos(3650));
    return from + nanos - Math.min(nanos / 2, Math.max(SECOND, Math.min(nanos / 10, MINUTE)));
  }
}
