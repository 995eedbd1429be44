package dev.postern.vault;

import dev.postern.engine.secret.Lease;
import dev.postern.engine.secret.MonotonicClock;

/** Vault's lease on one client's dynamic secret. */
final class VaultLease implements Lease {
  /** At {@code dueAt} the lease is renewed if it is renewable, and otherwise replaced. */
  private record Term(long dueAt, long endsAt, boolean renewable) {}

  private final Leases leases;
  private final String id;
  private final String path;
  private final VaultToken token;
  private final long usual;
  private volatile Term term;
  private volatile long lastCarried;

  VaultLease(
      Leases leases,
      String id,
      String path,
      VaultToken token,
      long from,
      long life,
      boolean renewable) {
    this.leases = leases;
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

  /** A lease also ends with the token that fetched it. */
  @Override
  public long endsAt() {
    return Math.min(term.endsAt(), token.life().endsAt());
  }

  @Override
  public boolean isDue(long now) {
    return now >= term.dueAt() || now >= endsAt() || token.isSuperseded(now);
  }

  boolean isWorthRenewing(long now) {
    return term.renewable() && now < endsAt() && !token.isSuperseded(now);
  }

  /** Returns whether Vault granted the usual TTL; if not, the lease must be replaced. */
  boolean renewed(long from, long granted) {
    boolean whole = !VaultApi.ttlShrank(granted, usual);
    term = new Term(whole ? from + MonotonicClock.renewalDelay(granted) : 0, from + granted, whole);
    return whole;
  }

  @Override
  public void carried(long now) {
    lastCarried = now;
  }

  @Override
  public long lastCarried() {
    return lastCarried;
  }

  @Override
  public long idleLimit() {
    return leases.idleLimit();
  }

  @Override
  public void revokeAfter(long delay) {
    leases.revokeAfter(delay, this);
  }

  @Override
  public void revokeOnceUnused() {
    leases.revokeOnceUnused(this);
  }

  void end() {
    term = new Term(0, 0, false);
  }
}
