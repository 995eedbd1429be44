package dev.postern.engine.secret;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One cached secret: one fetch for many waiters, a refresh ahead of expiry, and grace in an outage.
 * A failure is cached too, so retries flood neither the store nor the log. Nothing blocks.
 */
final class CacheEntry {
  private static final long EARLY_READ_INTERVAL = 10 * MonotonicClock.SECOND;
  private static final long EARLY_LEASE_INTERVAL = MonotonicClock.MINUTE;
  private static final long REFRESH_WAIT_SECONDS = 2;
  private static final long EVICT_AFTER = 60 * MonotonicClock.MINUTE;

  /** {@link SecretStore#fetch}, for this entry's key. */
  interface Fetcher {
    CompletableFuture<FetchedSecret> fetch(@Nullable FetchedSecret renewable);
  }

  /** The cached value. A lease, where there is one, overrules the three times. */
  private record Cached(
      FetchedSecret fetched,
      CompletableFuture<SecretFields> ready,
      long life,
      long dueAt,
      long staleAt,
      long graceEnd) {
    boolean isFresh(long now) {
      Lease lease = fetched.lease();
      return now < (lease == null ? staleAt : lease.endsAt());
    }

    boolean serves(long now) {
      return isFresh(now) || (fetched.lease() == null && now < graceEnd);
    }

    boolean isDue(long now) {
      Lease lease = fetched.lease();
      return lease == null ? now >= dueAt : lease.isDue(now);
    }
  }

  /**
   * A fetch under way.
   *
   * @param brief as {@code result}, but settles for the cached value if the store is slow
   */
  private record Refresh(
      CompletableFuture<SecretFields> result, CompletableFuture<SecretFields> brief) {}

  private final SecretCache.Key key;
  private final long ttl;
  private final Fetcher fetcher;
  private final MonotonicClock time;
  private final Consumer<String> log;

  private volatile @Nullable Cached cached;
  private volatile long lastUsed;
  private volatile boolean checkingRejection;
  private volatile boolean perClient;

  private final RetrySchedule retries = new RetrySchedule();
  private @Nullable SecretFields last;
  private @Nullable Refresh refresh;
  private boolean rejected;
  private boolean inOutage;
  private boolean needed;
  private boolean failsRequests;
  private long nextEarlyRefresh;
  private boolean retired;

  CacheEntry(SecretCache.Key key, Fetcher fetcher, SecretRuntime runtime) {
    this.key = key;
    this.ttl = key.ttl().toNanos();
    this.fetcher = fetcher;
    this.time = runtime.time();
    this.log = runtime.log();
    this.lastUsed = time.now();
  }

  /** The fast path, which takes no lock. On null, call {@link #get}. */
  @Nullable CompletableFuture<SecretFields> hit() {
    Cached current = cached;
    long now = time.now();
    if (current == null || checkingRejection || !current.isFresh(now)) {
      return null;
    }
    // Coarse, so that event loops do not fight over the cache line.
    if (now - lastUsed > MonotonicClock.SECOND / 100) {
      lastUsed = now;
    }
    return current.ready();
  }

  /** A caller that has to wait gets a future of its own, so one that cancels affects no other. */
  synchronized CompletableFuture<SecretFields> get() {
    if (!needed) {
      needed = true;
      failsRequests = true;
      retries.postponeUntil(
          0); // Reads that were only for masking must not delay the first real one.
    }
    return read();
  }

  private CompletableFuture<SecretFields> read() {
    long now = time.now();
    lastUsed = now;
    Cached current = cached;
    if (current != null && current.isFresh(now) && !checkingRejection) {
      return current.ready();
    }
    Refresh running = refresh;
    if (running == null && retries.allows(now) && !retired && !perClient) {
      running = start(now);
    }
    if (current == null || !current.serves(now)) {
      return running == null ? refusal() : running.result().copy();
    }
    return running == null || retries.isFailing() ? current.ready() : running.brief().copy();
  }

  /** See {@link Secrets#getStored}. Once the store has failed, the last value needs no wait. */
  synchronized CompletableFuture<Optional<SecretFields>> getIfAny(boolean required) {
    failsRequests |= required;
    CompletableFuture<SecretFields> answer = read();
    return retries.isFailing() && last != null
        ? CompletableFuture.completedFuture(Optional.of(last))
        : answer.thenApply(Optional::of).exceptionallyCompose(failure -> lastOr(failure, required));
  }

  private synchronized CompletableFuture<Optional<SecretFields>> lastOr(
      Throwable failure, boolean required) {
    return last == null && inOutage && required
        ? CompletableFuture.failedFuture(failure)
        : CompletableFuture.completedFuture(Optional.ofNullable(last));
  }

  /** Whether the store has said that each client needs an entry of its own. */
  boolean isPerClient() {
    return perClient;
  }

  /** Refreshes early after a 401. A 401 too soon after the last one is deferred, not dropped. */
  synchronized void rejected(SecretFields used) {
    Cached current = cached;
    if (current != null && !checkingRejection && current.fetched().value().equals(used)) {
      rejected = true;
      refreshIfDue(current, time.now());
    }
  }

  /** Does whatever is due. Returns whether the entry has been idle long enough to forget. */
  synchronized boolean sweep() {
    long now = time.now();
    Cached current = cached;
    if (refresh != null) {
      return false;
    }
    if (current == null) {
      return isForgettable();
    }
    Lease lease = current.fetched().lease();
    if (lease != null && lease.lastCarried() > lastUsed) {
      lastUsed = lease.lastCarried();
    }
    long idleLimit =
        lease != null ? lease.idleLimit() : Math.max(2 * current.life(), MonotonicClock.MINUTE);
    if (now - lastUsed < idleLimit) {
      refreshIfDue(current, now);
    } else if (lease != null || !current.serves(now)) {
      drop();
    }
    return false;
  }

  /** Keeps the entry from being evicted between its lookup and its use. */
  CacheEntry touched() {
    lastUsed = time.now();
    return this;
  }

  boolean isForgettable() {
    return time.now() - lastUsed > EVICT_AFTER;
  }

  synchronized void retire() {
    retired = true;
    last = null;
    drop();
  }

  private void refreshIfDue(Cached current, long now) {
    if (refresh == null && retries.allows(now) && (current.isDue(now) || isRejectionDue(now))) {
      start(now);
    }
  }

  private boolean isRejectionDue(long now) {
    return rejected && now >= nextEarlyRefresh;
  }

  private Refresh start(long now) {
    Cached current = cached;
    boolean early = current != null && isRejectionDue(now);
    if (early) {
      rejected = false;
      checkingRejection = true;
      nextEarlyRefresh = now + (key.owner() == null ? EARLY_READ_INTERVAL : EARLY_LEASE_INTERVAL);
    }
    CompletableFuture<SecretFields> result = new CompletableFuture<>();
    CompletableFuture<SecretFields> brief =
        result
            .copy()
            .orTimeout(REFRESH_WAIT_SECONDS, TimeUnit.SECONDS)
            .exceptionallyCompose(slow -> cachedOr(result));
    Refresh started = new Refresh(result, brief);
    refresh = started;
    var unused =
        fetcher
            .fetch(current == null || early ? null : current.fetched())
            .whenComplete((fetched, failure) -> finish(result, fetched, failure));
    return started;
  }

  private CompletableFuture<SecretFields> cachedOr(CompletableFuture<SecretFields> result) {
    Cached current = cached;
    return current != null && current.serves(time.now()) ? current.ready() : result;
  }

  private void finish(
      CompletableFuture<SecretFields> result, @Nullable FetchedSecret fetched, Throwable failure) {
    SecretFields outcome;
    synchronized (this) {
      refresh = null;
      outcome = fetched == null ? fail(SecretUnavailable.from(failure)) : accept(fetched);
      checkingRejection = false;
    }
    // Outside the lock, since this runs the waiters.
    if (outcome == null) {
      result.completeExceptionally(refused());
    } else {
      result.complete(outcome);
    }
  }

  private @Nullable SecretFields accept(FetchedSecret fetched) {
    if (retired) {
      revoke(fetched);
      return null;
    }
    Cached old = cached;
    SecretFields value = fetched.value().under(fetched.lease());
    rejected &= value.equals(last);
    last = value;
    retries.succeeded();
    long now = time.now();
    long life = Math.min(ttl, fetched.endsAt() - now);
    // So close to the expiry, a refresh would only fetch the same value again and again.
    boolean ending = life <= 0 || life < Math.min(ttl, 2 * MonotonicClock.SECOND);
    cached =
        new Cached(
            new FetchedSecret(value, fetched.lease(), fetched.endsAt(), fetched.grace()),
            CompletableFuture.completedFuture(value),
            life,
            ending ? MonotonicClock.NEVER : now + MonotonicClock.renewalDelay(life),
            now + life,
            Math.min(now + ttl + fetched.grace(), fetched.endsAt()));
    Lease replaced = old == null ? null : old.fetched().lease();
    if (replaced != null && !replaced.equals(fetched.lease())) {
      if (checkingRejection) {
        // Otherwise a client could collect leases, by provoking a 401 and holding a stream on each.
        replaced.revokeAfter(Lease.OVERLAP);
      } else {
        replaced.revokeOnceUnused();
      }
    }
    return value;
  }

  private @Nullable SecretFields fail(SecretUnavailable cause) {
    long now = time.now();
    Cached current = cached;
    inOutage = cause.kind() == SecretUnavailable.Kind.OUTAGE;
    boolean noInput = cause.kind() == SecretUnavailable.Kind.NO_INPUT;
    SecretFields kept =
        current != null && (inOutage ? current.serves(now) : noInput && current.isFresh(now))
            ? current.fetched().value()
            : null;
    if (kept == null) {
      drop();
    }
    if (cause.kind() == SecretUnavailable.Kind.NOT_SHARED) {
      perClient = true;
      return null;
    }
    String line =
        kept == null
            ? "No secret from " + key + ": " + cause.why()
            : "Still using the cached secret from " + key + ": " + cause.why();
    if (retries.failed(now, failsRequests ? line : "") && failsRequests && !retired && !noInput) {
      log.accept(line);
    }
    if (cause.kind() == SecretUnavailable.Kind.WASTED) {
      retries.postponeUntil(now + MonotonicClock.MINUTE);
    }
    return kept;
  }

  private void drop() {
    Cached current = cached;
    cached = null;
    rejected = false;
    if (current != null) {
      revoke(current.fetched());
    }
  }

  private static void revoke(FetchedSecret fetched) {
    if (fetched.lease() != null) {
      fetched.lease().revokeAfter(0);
    }
  }

  static CompletableFuture<SecretFields> refusal() {
    // The copy fails as a waiter's future does, with the refusal as the cause.
    return CompletableFuture.<SecretFields>failedFuture(refused()).copy();
  }

  private static Refused refused() {
    return new Refused(
        Reason.SECRET_UNAVAILABLE,
        "The credential for this request could not be fetched. The proxy's log says why.");
  }
}
