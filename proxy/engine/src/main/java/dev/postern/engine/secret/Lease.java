package dev.postern.engine.secret;

/** Vault's lease on one client's dynamic secret. */
final class Lease {
  /** When to renew or replace it, when it ends, and which of the two to try. */
  private record Term(long dueAt, long endsAt, boolean renewable) {}

  private final String id;
  private final String path;
  private final VaultToken token;
  private final long usual;
  private volatile Term term;
  private volatile long lastCarried;

  Lease(String id, String path, VaultToken token, long from, long life, boolean renewable) {
    this.id = id;
    this.path = path;
    this.token = token;
    this.usual = life;
    this.term = new Term(from + MonotonicClock.renewalDelay(life), from + life, renewable);
  }

  String id() {
    return id;
  }

  String path() {
    return path;
  }

  long usualSeconds() {
    return usual / MonotonicClock.SECOND;
  }

  /** Its own end or its token's, whichever is first. */
  long endsAt() {
    return Math.min(term.endsAt(), token.life().endsAt());
  }

  boolean isDue(long now) {
    return now >= term.dueAt() || now >= endsAt() || token.isSuperseded(now);
  }

  boolean isWorthRenewing(long now) {
    return term.renewable() && now < endsAt() && !token.isSuperseded(now);
  }

  /** Returns whether it got its usual time again; if not, it is time for another lease. */
  boolean renewed(long from, long granted) {
    boolean whole = !MonotonicClock.shrank(granted, usual);
    term = new Term(whole ? from + MonotonicClock.renewalDelay(granted) : 0, from + granted, whole);
    return whole;
  }

  /** A request that went out with it is still open. */
  void carried(long now) {
    lastCarried = now;
  }

  long lastCarried() {
    return lastCarried;
  }

  void end() {
    term = new Term(0, 0, false);
  }
}
