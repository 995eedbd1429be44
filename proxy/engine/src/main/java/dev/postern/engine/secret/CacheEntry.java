package dev.postern.engine.secret;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One secret through its life: one fetch for many waiters, refreshes ahead of expiry, grace in an
 * outage. A failure is kept too, so retries flood neither the source nor the log. Nothing blocks.
 */
final class CacheEntry {
  private static final long EARLY_READ_INTERVAL = 10 * MonotonicClock.SECOND;
  private static final long EARLY_LEASE_INTERVAL = MonotonicClock.MINUTE;
  private static final long PATIENCE_SECONDS = 2;
  private static final long MEMORY = 60 * MonotonicClock.MINUTE;

  /** A value in service. A lease, where there is one, overrules the three moments. */
  private record Held(
      FetchedSecret fetched,
      CompletableFuture<Secret> ready,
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
   * @param brief as {@code result}, but settles for the held value if the source is slow
   */
  private record Refresh(CompletableFuture<Secret> result, CompletableFuture<Secret> brief) {}

  private final SecretCache.Key key;
  private final long ttl;
  private final Source source;
  private final MonotonicClock time;
  private final Consumer<String> log;

  private volatile @Nullable Held held;
  private volatile long lastUsed;
  private volatile boolean checkingRejection;
  private volatile boolean perClient;

  private final RetrySchedule retries = new RetrySchedule();
  private @Nullable Secret last;
  private @Nullable Refresh refresh;
  private boolean rejected;
  private boolean inOutage;
  private boolean needed;
  private long nextEarlyRefresh;
  private boolean retired;

  CacheEntry(SecretCache.Key key, Source source, MonotonicClock time, Consumer<String> log) {
    this.key = key;
    this.ttl = key.ttl().toNanos();
    this.source = source;
    this.time = time;
    this.log = log;
    this.lastUsed = time.now();
  }

  /** The warm path, which takes no lock. Null means ask {@link #get}. */
  @Nullable CompletableFuture<Secret> hit() {
    Held current = held;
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
  synchronized CompletableFuture<Secret> get() {
    if (!needed) {
      needed = true;
      retries.succeeded(); // Reads that were only for masking must not delay the first real one.
    }
    return read();
  }

  private CompletableFuture<Secret> read() {
    long now = time.now();
    lastUsed = now;
    Held current = held;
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

  /** See {@link Secrets#getStored}. Once the source has failed, the last value needs no wait. */
  synchronized CompletableFuture<Optional<Secret>> getIfAny() {
    CompletableFuture<Secret> answer = read();
    return retries.isFailing() && last != null
        ? CompletableFuture.completedFuture(Optional.of(last))
        : answer.thenApply(Optional::of).exceptionallyCompose(this::lastOr);
  }

  private synchronized CompletableFuture<Optional<Secret>> lastOr(Throwable failure) {
    return last == null && inOutage
        ? CompletableFuture.failedFuture(failure)
        : CompletableFuture.completedFuture(Optional.ofNullable(last));
  }

  /** Whether the source has said that each client needs an entry of its own. */
  boolean isPerClient() {
    return perClient;
  }

  /** One that comes too soon after the last is put off, not lost. */
  synchronized void rejected(Secret used) {
    Held current = held;
    if (current != null && !checkingRejection && current.fetched().value().equals(used)) {
      rejected = true;
      refreshIfDue(current, time.now());
    }
  }

  /** Does whatever is due. Returns whether the entry has been idle long enough to forget. */
  synchronized boolean sweep() {
    long now = time.now();
    Held current = held;
    if (refresh != null) {
      return false;
    }
    if (current == null) {
      return isForgettable();
    }
    Lease lease = current.fetched().lease();
    boolean leased = lease != null;
    if (lease != null && lease.lastCarried() > lastUsed) {
      lastUsed = lease.lastCarried();
    }
    if (now - lastUsed < (leased ? source.leaseIdle() : Math.max(2 * ttl, MonotonicClock.MINUTE))) {
      refreshIfDue(current, now);
    } else if (leased || !current.serves(now)) {
      drop();
    }
    return false;
  }

  /** Keeps it from being forgotten between its lookup and its use. */
  CacheEntry touched() {
    lastUsed = time.now();
    return this;
  }

  boolean isForgettable() {
    return time.now() - lastUsed > MEMORY;
  }

  synchronized void retire() {
    retired = true;
    last = null;
    drop();
  }

  private void refreshIfDue(Held current, long now) {
    if (refresh == null && retries.allows(now) && (current.isDue(now) || isRejectionDue(now))) {
      start(now);
    }
  }

  private boolean isRejectionDue(long now) {
    return rejected && now >= nextEarlyRefresh;
  }

  private Refresh start(long now) {
    Held current = held;
    boolean early = current != null && isRejectionDue(now);
    if (early) {
      rejected = false;
      checkingRejection = true;
      nextEarlyRefresh = now + (key.owner() == null ? EARLY_READ_INTERVAL : EARLY_LEASE_INTERVAL);
    }
    CompletableFuture<Secret> result = new CompletableFuture<>();
    CompletableFuture<Secret> brief =
        result
            .copy()
            .orTimeout(PATIENCE_SECONDS, TimeUnit.SECONDS)
            .exceptionallyCompose(slow -> heldOr(result));
    Refresh started = new Refresh(result, brief);
    refresh = started;
    var unused =
        source
            .fetch(current == null || early ? null : current.fetched())
            .whenComplete((fetched, failure) -> finish(result, fetched, failure));
    return started;
  }

  private CompletableFuture<Secret> heldOr(CompletableFuture<Secret> result) {
    Held current = held;
    return current != null && current.serves(time.now()) ? current.ready() : result;
  }

  private void finish(
      CompletableFuture<Secret> result, @Nullable FetchedSecret fetched, Throwable failure) {
    Secret outcome;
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

  private @Nullable Secret accept(FetchedSecret fetched) {
    if (retired) {
      release(fetched.lease(), 0);
      return null;
    }
    Held old = held;
    Secret value = fetched.value().under(fetched.lease());
    rejected &= value.equals(last);
    last = value;
    retries.succeeded();
    long now = time.now();
    long life = Math.min(ttl, fetched.endsAt() - now);
    // Reading ahead of an end this near would only bring the same value, again and again.
    boolean ending = life < Math.min(ttl, 2 * MonotonicClock.SECOND);
    held =
        new Held(
            new FetchedSecret(value, fetched.lease(), fetched.endsAt()),
            CompletableFuture.completedFuture(value),
            ending ? MonotonicClock.NEVER : now + MonotonicClock.renewalDelay(life),
            now + life,
            Math.min(now + ttl + source.grace(), fetched.endsAt()));
    Lease replaced = old == null ? null : old.fetched().lease();
    if (replaced != null && !replaced.equals(fetched.lease())) {
      if (checkingRejection) {
        // Or a client could collect leases, by provoking a 401 and holding a stream on each.
        release(replaced, Leases.OVERLAP);
      } else {
        source.revokeOnceUnused(replaced);
      }
    }
    return value;
  }

  private @Nullable Secret fail(SecretUnavailable cause) {
    long now = time.now();
    Held current = held;
    inOutage = cause.kind() == SecretUnavailable.Kind.OUTAGE;
    Secret kept =
        current != null && inOutage && current.serves(now) ? current.fetched().value() : null;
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
    if (retries.failed(now, line) && !retired) {
      log.accept(line);
    }
    if (cause.kind() == SecretUnavailable.Kind.WASTED) {
      retries.postponeUntil(now + MonotonicClock.MINUTE);
    }
    return kept;
  }

  private void drop() {
    Held current = held;
    held = null;
    rejected = false;
    release(current == null ? null : current.fetched().lease(), 0);
  }

  private void release(@Nullable Lease lease, long delay) {
    if (lease != null) {
      source.revokeAfter(delay, lease);
    }
  }

  static CompletableFuture<Secret> refusal() {
    // The copy fails as a waiter's future does, with the refusal as the cause.
    return CompletableFuture.<Secret>failedFuture(refused()).copy();
  }

  private static Refused refused() {
    return new Refused(
        Reason.SECRET_UNAVAILABLE,
        "The credential for this request could not be fetched. The proxy's log says why.");
  }
}
