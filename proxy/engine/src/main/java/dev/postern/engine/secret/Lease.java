package dev.postern.engine.secret;

/** A store's lease on one client's dynamic secret. Times are {@link MonotonicClock}'s. */
public interface Lease {
  /** Requests that already carry a replaced secret have this long to reach their origin. */
  long OVERLAP = 30 * MonotonicClock.SECOND;

  long endsAt();

  /** Whether the lease must be renewed or replaced. */
  boolean isDue(long now);

  /** How long the lease may go unused before it is revoked. */
  long idleLimit();

  /** Notes that a request which carries the secret is still open. */
  void carried(long now);

  long lastCarried();

  void revokeAfter(long delay);

  /** Revokes the lease once no request has carried the secret for {@link #OVERLAP}. */
  void revokeOnceUnused();
}
