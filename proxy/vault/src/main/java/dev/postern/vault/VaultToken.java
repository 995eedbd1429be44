package dev.postern.vault;

import dev.postern.engine.secret.MonotonicClock;
import dev.postern.engine.secret.Secret;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** A Vault token and what is known of its life. Every lease that it fetched ends with it. */
final class VaultToken {
  /**
   * @param usual the time to live that a renewal grants while the maximum is far off
   */
  record Life(long renewAt, long endsAt, long usual, boolean renewable) {
    static Life of(long from, long left, long usual, boolean renewable) {
      long delay = Math.max(MonotonicClock.SECOND / 2, MonotonicClock.renewalDelay(left));
      return new Life(from + delay, from + left, usual, renewable);
    }

    static Life endless(long checkAt) {
      return new Life(checkAt, MonotonicClock.NEVER, 0, false);
    }
  }

  /**
   * What the token's first lookup showed.
   *
   * @param issuedAt tells a Vault Proxy's successive tokens apart, as their values are hidden
   * @param autoAuth whether calls run under a Vault Proxy's own token, which that proxy renews
   */
  record Lookup(String issuedAt, boolean autoAuth) {}

  static final long UNLIMITED_USES = Long.MAX_VALUE;

  private final @Nullable Secret value;
  private final @Nullable Lookup lookup;
  private final AtomicLong usesLeft;
  private volatile Life life;
  private volatile boolean superseded;

  VaultToken(@Nullable Secret value, @Nullable Lookup lookup, long usesLeft, Life life) {
    this.value = value;
    this.lookup = lookup;
    this.usesLeft = new AtomicLong(usesLeft);
    this.life = life;
  }

  /** Null if a Vault Proxy adds the token. */
  @Nullable Secret value() {
    return value;
  }

  /** Whether the first lookup succeeded. Only then does a refused lookup mean revocation. */
  boolean isInspectable() {
    return lookup != null;
  }

  boolean isAutoAuth() {
    return lookup != null && lookup.autoAuth();
  }

  boolean isSameAs(VaultToken other) {
    return Objects.equals(value, other.value)
        && (lookup == null || other.lookup == null || lookup.equals(other.lookup));
  }

  /** Counts one call. The last use is never given out: it revokes the token, and its leases. */
  boolean takeUse() {
    return usesLeft.getAndUpdate(left -> Math.max(1, left - 1)) > 1;
  }

  Life life() {
    return life;
  }

  void live(Life next) {
    life = next;
  }

  void end() {
    life = new Life(0, 0, 0, false);
  }

  /** Another token has taken over, so the leases of this one have to be fetched again. */
  void supersede() {
    superseded = true;
  }

  /** Leases stay on a used-up token for a time: moving them would use up its successor too. */
  boolean isSuperseded(long now) {
    return superseded && (usesLeft.get() > 1 || now >= life.renewAt());
  }
}
