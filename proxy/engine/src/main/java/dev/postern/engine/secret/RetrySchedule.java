package dev.postern.engine.secret;

import dev.postern.core.net.Backoff;
import java.time.Duration;

/** When a failed call may be tried again, and whether to log the failure. Not thread-safe. */
public final class RetrySchedule {
  private final Backoff backoff = new Backoff(Duration.ofMillis(500), Duration.ofSeconds(5));
  private long retryAt;
  private String lastCause = "";
  private long quietUntil;

  /** Returns whether to log the failure: a cause that repeats is logged once a minute. */
  public boolean failed(long now, String cause) {
    retryAt = now + backoff.nextPause().toNanos();
    if (cause.equals(lastCause) && now < quietUntil) {
      return false;
    }
    lastCause = cause;
    quietUntil = now + MonotonicClock.MINUTE;
    return true;
  }

  void postponeUntil(long time) {
    retryAt = time;
  }

  public void succeeded() {
    backoff.reset();
    retryAt = 0;
    lastCause = "";
  }

  public boolean isFailing() {
    return backoff.isFailing();
  }

  public boolean allows(long now) {
    return now >= retryAt;
  }

  public String lastCause() {
    return lastCause;
  }
}
