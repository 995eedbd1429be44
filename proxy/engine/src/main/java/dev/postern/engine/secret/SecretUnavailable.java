package dev.postern.engine.secret;

import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeoutException;

/**
 * Why a secret cannot be had, for the operator's log. It has no cause attached, because a library's
 * message may quote the value or the token.
 */
public final class SecretUnavailable extends Exception {
  private static final long serialVersionUID = 1L;

  /** What a failure means for a value that is already cached. */
  public enum Kind {
    /** The store gave no verdict, so the value may serve on. */
    OUTAGE,
    /** The store says that the value is gone, forbidden or unusable. */
    WITHDRAWN,
    /** As withdrawn, and each further try would make and revoke a real credential. */
    WASTED,
    /** A token's input is unavailable, and has logged why. The token gets no grace. */
    NO_INPUT,
    /** The secret is dynamic, and was asked for on behalf of every client at once. */
    NOT_SHARED
  }

  private final String why;
  private final Kind kind;

  public SecretUnavailable(String why) {
    this(Kind.OUTAGE, why);
  }

  public SecretUnavailable(Kind kind, String why) {
    super(why, null, false, false);
    this.kind = kind;
    this.why = why;
  }

  public static SecretUnavailable withdrawn(String why) {
    return new SecretUnavailable(Kind.WITHDRAWN, why);
  }

  public static SecretUnavailable from(Throwable failure) {
    if (failure instanceof CompletionException && failure.getCause() != null) {
      return from(failure.getCause());
    }
    if (failure instanceof SecretUnavailable unavailable) {
      return unavailable;
    }
    // The class alone: an unknown message may quote the value.
    return new SecretUnavailable(
        failure instanceof TimeoutException
            ? "the read did not finish in time"
            : "the read failed with " + failure.getClass().getName());
  }

  public String why() {
    return why;
  }

  public Kind kind() {
    return kind;
  }
}
