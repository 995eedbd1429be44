package dev.postern.core.refusal;

import java.time.Duration;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * A stage's answer that a request goes no further. The sandbox reads {@link #detail()}, so it never
 * holds a secret, an internal address or a Vault path.
 */
public final class Refused extends Exception {
  private static final long serialVersionUID = 1L;

  private final Reason reason;
  private final int status;
  private final String detail;
  private final long retryAfterSeconds;

  public Refused(Reason reason, String detail) {
    this(reason, reason.status(), detail);
  }

  /** For the reasons with more than one status: 407, 414 and 431. */
  public Refused(Reason reason, int status, String detail) {
    this(reason, status, detail, 0);
  }

  private Refused(Reason reason, int status, String detail, long retryAfterSeconds) {
    // Refusals are ordinary traffic: no stack trace.
    super(reason.code() + ": " + detail, null, false, false);
    this.reason = reason;
    this.status = status;
    this.detail = detail;
    this.retryAfterSeconds = retryAfterSeconds;
  }

  public static Refused badRequest(String detail) {
    return new Refused(Reason.BAD_REQUEST, detail);
  }

  public static Refused slowed(String detail, Duration wait) {
    long seconds = wait.minusNanos(1).toSeconds() + 1;
    return new Refused(
        Reason.RATE_LIMITED,
        Reason.RATE_LIMITED.status(),
        detail + " Retry in " + seconds + " s.",
        seconds);
  }

  /** The refusal inside a failed future, or one for {@code otherwise} if it failed another way. */
  public static Refused from(@Nullable Throwable failure, Reason otherwise, String detail) {
    Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
    return cause instanceof Refused refused ? refused : new Refused(otherwise, detail);
  }

  public Reason reason() {
    return reason;
  }

  public int status() {
    return status;
  }

  /** 0 where waiting is not known to help. */
  public long retryAfterSeconds() {
    return retryAfterSeconds;
  }

  public String detail() {
    return detail;
  }
}
