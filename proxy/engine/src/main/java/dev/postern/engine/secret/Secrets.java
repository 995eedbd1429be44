package dev.postern.engine.secret;

import dev.postern.core.identity.Client;
import dev.postern.core.policy.SecretRef;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Gives a request its secret. Fetching is lazy, so a store may be down at start-up. */
public final class Secrets implements AutoCloseable {
  private static final long SWEEP_MILLIS = 200;

  private final List<SecretStore> stores;
  private final SecretRuntime runtime;
  private final SecretCache cache;
  private final ScheduledExecutorService sweeper;

  /** Takes one store for each kind of {@link SecretRef}, and closes the stores when it closes. */
  public Secrets(List<SecretStore> stores, SecretRuntime runtime) {
    this.stores = List.copyOf(stores);
    this.runtime = runtime;
    this.cache = new SecretCache(this::storeOf, runtime);
    this.sweeper = Executors.newSingleThreadScheduledExecutor(FetchPool.daemons("postern-refresh"));
    var unused =
        sweeper.scheduleWithFixedDelay(
            this::sweep, SWEEP_MILLIS, SWEEP_MILLIS, TimeUnit.MILLISECONDS);
  }

  /**
   * Never blocks. The future is already complete when the secret is cached, and otherwise completes
   * on another thread. It fails only with {@code secret_unavailable}.
   */
  public CompletableFuture<SecretFields> get(SecretRef ref, Duration ttl, Client client) {
    return cache.get(ref, ttl, client);
  }

  /**
   * As {@link #get}, for a secret that is only to be masked. It issues no dynamic secret, and is
   * empty where there is no value. If it is {@code required}, it fails, and logs why, when an
   * outage hides a value that was never seen.
   */
  public CompletableFuture<Optional<SecretFields>> getStored(
      SecretRef ref, Duration ttl, Client client, boolean required) {
    return cache.getStored(ref, ttl, client, required);
  }

  /**
   * An origin answered 401 to {@code used}: read it again early, within a rate limit. The next
   * {@link #get} waits briefly for that. Never blocks.
   */
  public void rejected(SecretRef ref, Duration ttl, Client client, SecretFields used) {
    cache.rejected(ref, ttl, client, used);
  }

  /** A request that went out with {@code used} is still open, so its lease is in use. */
  public void stillCarried(SecretFields used) {
    Lease lease = used.lease();
    if (lease != null) {
      lease.carried(runtime.time().now());
    }
  }

  /** Drops the secrets that were issued for this client, and revokes their leases. Never blocks. */
  public void clientEnded(String clientId) {
    cache.clientEnded(clientId);
    stores.forEach(store -> store.clientEnded(clientId));
  }

  /** What each store needs kept from sandboxes, for itself and for these secrets. */
  public List<Protection> protections(List<SecretRef> refs) {
    List<SecretRef> stored = refs.stream().flatMap(ref -> ref.stored().stream()).toList();
    // A reference that no store holds throws here, rather than go unprotected.
    return stores.stream()
        .map(
            store ->
                store.protection(
                    stored.stream().filter(ref -> storeOf(ref).equals(store)).toList()))
        .toList();
  }

  private SecretStore storeOf(SecretRef ref) {
    for (SecretStore store : stores) {
      if (store.holds(ref)) {
        return store;
      }
    }
    throw new IllegalStateException("no secret store holds " + ref);
  }

  /** Starts whatever renewal, refresh or revocation is due. */
  private void sweep() {
    try {
      stores.forEach(SecretStore::sweep);
      cache.sweep();
    } catch (RuntimeException e) {
      // An exception would cancel every later sweep.
      runtime.log().accept("Secrets could not be refreshed: " + e.getClass().getName());
    }
  }

  /** Revokes every lease and closes the stores, which can take a few seconds. */
  @Override
  public void close() {
    if (sweeper.isShutdown()) {
      return;
    }
    sweeper.shutdownNow();
    cache.clear();
    stores.forEach(SecretStore::close);
  }
}
