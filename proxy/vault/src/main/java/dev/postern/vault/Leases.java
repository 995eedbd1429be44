package dev.postern.vault;

import dev.postern.engine.secret.FetchPool;
import dev.postern.engine.secret.Lease;
import dev.postern.engine.secret.MonotonicClock;
import dev.postern.engine.secret.RetrySchedule;
import dev.postern.engine.secret.SecretRuntime;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.vault.VaultApi.Answer;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Every lease from the moment Vault grants it until it is revoked. Only {@link #renew} blocks. */
final class Leases implements AutoCloseable {
  private final VaultApi api;
  private final VaultLogin login;
  private final MonotonicClock time;
  private final Consumer<String> log;
  private final Duration idleLimit;
  private final FetchPool threads;
  private final Map<VaultLease, Revocation> open = new ConcurrentHashMap<>();

  Leases(VaultApi api, VaultLogin login, Duration idleLimit, SecretRuntime runtime) {
    this.api = api;
    this.login = login;
    this.idleLimit = idleLimit;
    this.time = runtime.time();
    this.log = runtime.log();
    this.threads = new FetchPool("postern-lease", VaultApi.CONCURRENT_CALLS, runtime.deadline());
  }

  long idleLimit() {
    return idleLimit.toNanos();
  }

  void add(VaultLease lease, @Nullable String owner) {
    open.put(lease, new Revocation(lease, owner));
  }

  /** Returns whether the lease goes on as before; if not, it has to be replaced. */
  boolean renew(VaultLease lease) throws SecretUnavailable {
    long asked = time.now();
    if (!lease.isWorthRenewing(asked)) {
      return false;
    }
    Map<String, Object> body =
        Map.of("lease_id", lease.id(), "increment", lease.usualSeconds() + "s");
    Answer answer = login.call(token -> api.write("sys/leases/renew", body, token)).answer();
    if (answer.status() == 400 || answer.status() == 404) {
      lease.end();
    }
    return answer.status() == 200
        && lease.renewed(asked, VaultApi.ttlNanos(answer.body().path("lease_duration").asLong()))
        && !lease.isDue(asked);
  }

  void revokeAfter(long delay, VaultLease lease) {
    Revocation revocation = open.get(lease);
    if (revocation != null) {
      revocation.schedule(time.now() + delay);
    }
  }

  void revokeOnceUnused(VaultLease lease) {
    Revocation revocation = open.get(lease);
    if (revocation != null) {
      lease.carried(time.now());
      revocation.replaced = true;
    }
  }

  void revokeAllOf(String owner) {
    for (Revocation revocation : open.values()) {
      if (owner.equals(revocation.owner)) {
        revocation.schedule(0);
      }
    }
  }

  /** Completes when each revocation has been tried once more. */
  CompletableFuture<Void> revokeAll() {
    return CompletableFuture.allOf(
        open.values().stream().map(Revocation::start).toArray(CompletableFuture<?>[]::new));
  }

  int count() {
    return open.size();
  }

  void sweep() {
    open.values().forEach(revocation -> revocation.schedule(MonotonicClock.NEVER));
  }

  @Override
  public void close() {
    threads.close();
  }

  /** A revocation is retried through an outage, until the lease expires. */
  private final class Revocation {
    private final VaultLease lease;
    private final @Nullable String owner;
    private final RetrySchedule retries = new RetrySchedule();
    private volatile boolean replaced;
    private long dueAt = MonotonicClock.NEVER;
    private CompletableFuture<?> attempt = CompletableFuture.completedFuture(true);

    Revocation(VaultLease lease, @Nullable String owner) {
      this.lease = lease;
      this.owner = owner;
    }

    synchronized void schedule(long latest) {
      dueAt = Math.min(dueAt, latest);
      long now = time.now();
      boolean unused = replaced && now >= lease.lastCarried() + Lease.OVERLAP;
      if ((now >= dueAt || unused) && retries.allows(now)) {
        attempt = start();
      }
    }

    synchronized CompletableFuture<?> start() {
      if (attempt.isDone() && open.containsKey(lease)) {
        attempt = threads.start(this::revoke).handle((done, failure) -> settle(failure));
      }
      return attempt;
    }

    private boolean revoke() throws SecretUnavailable {
      String path = "sys/leases/revoke/";
      Answer answer = login.call(token -> api.write(path + lease.id(), Map.of(), token)).answer();
      if (answer.status() == 403) {
        throw SecretUnavailable.withdrawn(
            "Vault answered 403: allow update on " + path + lease.path() + "/*");
      }
      if (!answer.isSuccess()) {
        throw answer.refusal(path + lease.path());
      }
      return true;
    }

    private synchronized boolean settle(@Nullable Throwable failure) {
      long now = time.now();
      if (failure != null && now < lease.endsAt()) {
        SecretUnavailable cause = SecretUnavailable.from(failure);
        if (retries.failed(now, cause.why())) {
          log.accept("A lease on " + lease.path() + " could not be revoked: " + cause.why());
        }
        if (cause.kind() == SecretUnavailable.Kind.OUTAGE) {
          return false;
        }
      }
      open.remove(lease);
      return true;
    }
  }
}
