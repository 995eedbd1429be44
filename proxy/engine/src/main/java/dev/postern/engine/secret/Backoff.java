package dev.postern.engine.secret;

import java.util.concurrent.ThreadLocalRandom;

/** Pauses that double after each failure, with jitter. Its owner guards it. */
final class Backoff {
  private static final long FIRST = MonotonicClock.SECOND / 2;
  private static final long LONGEST = 5 * MonotonicClock.SECOND;

  private long pause;
  private long retryAt;
  private String lastCause = "";
  private long quietUntil;

  /** Returns whether to log it: a cause that repeats is logged once a minute. */
  boolean failed(long now, String cause) {
    pause = Math.min(LONGEST, Math.max(FIRST, pause * 2));
    retryAt = now + ThreadLocalRandom.current().nextLong(pause / 2, pause);
    if (cause.equals(lastCause) && now < quietUntil) {
      return false;
    }
    lastCause = cause;
    quietUntil = now + MonotonicClock.MINUTE;
    return true;
  }

  void restUntil(long time) {
    retryAt = time;
  }

  void succeeded() {
    pause = 0;
    retryAt = 0;
    lastCause = "";
  }

  boolean isFailing() {
    return pause > 0;
  }

  boolean allows(long now) {
    return now >= retryAt;
  }

  String lastCause() {
    return lastCause;
  }
}
