package dev.postern.engine.secret;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.postern.core.identity.Client;
import dev.postern.core.policy.SecretRef;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Decides which entry serves a client, and so which clients share a secret. */
final class SecretCache {
  private static final int MAX_CLIENTS = 50_000;

  /** The ttl of a token's input. The token's own entry says when it is read. */
  private static final Duration ON_EACH_USE = Duration.ZERO;

  /**
   * Requests share an entry only when all of this is equal.
   *
   * @param ref with the client's identity already filled in
   * @param owner the client's id, when the entry is that client's alone
   */
  record Key(SecretRef ref, Duration ttl, @Nullable String owner) {
    @Override
    public String toString() {
      return owner == null ? ref.toString() : ref + " for client " + owner;
    }
  }

  /**
   * With the client's id, all that decides a {@link Key}.
   *
   * @param filled for a signed client, whose next token may have other claims: the resolved
   *     reference
   */
  private record Lookup(
      SecretRef ref,
      Duration ttl,
      @Nullable String namespace,
      @Nullable String template,
      @Nullable SecretRef filled) {}

  /** The entries that one client has used, so that a cache hit need not resolve the reference. */
  private static final class ClientIndex {
    final Map<Lookup, CacheEntry> known = new ConcurrentHashMap<>();
    volatile boolean ended;
  }

  private final Map<Key, CacheEntry> entries = new ConcurrentHashMap<>();
  private final Cache<String, ClientIndex> clients =
      Caffeine.newBuilder().maximumSize(MAX_CLIENTS).build();
  private final Function<SecretRef, SecretStore> stores;
  private final SecretRuntime runtime;

  SecretCache(Function<SecretRef, SecretStore> stores, SecretRuntime runtime) {
    this.stores = stores;
    this.runtime = runtime;
  }

  CompletableFuture<SecretFields> get(SecretRef ref, Duration ttl, Client client) {
    ClientIndex index = clients.get(client.id(), id -> new ClientIndex());
    Lookup lookup = lookupOf(ref, ttl, client);
    CacheEntry known = index.known.get(lookup);
    CompletableFuture<SecretFields> hit = known == null ? null : known.hit();
    return hit != null ? hit : find(lookup, client, index);
  }

  CompletableFuture<Optional<SecretFields>> getStored(
      SecretRef ref, Duration ttl, Client client, boolean required) {
    try {
      return entry(new Key(resolve(ref, client), ttl, null)).getIfAny(required);
    } catch (SecretUnavailable notForThisClient) {
      return CompletableFuture.completedFuture(Optional.empty());
    }
  }

  private Lookup lookupOf(SecretRef ref, Duration ttl, Client client) {
    SecretRef filled;
    try {
      filled = client.terms().variables().isEmpty() ? null : resolve(ref, client);
    } catch (SecretUnavailable reportedByFind) {
      filled = null;
    }
    return new Lookup(ref, ttl, client.namespace(), client.template(), filled);
  }

  private CompletableFuture<SecretFields> find(Lookup lookup, Client client, ClientIndex index) {
    SecretRef ref;
    try {
      ref = resolve(lookup.ref(), client);
    } catch (SecretUnavailable e) {
      // Through an entry, so that a client that retries is not logged each time.
      Key key = new Key(lookup.ref(), lookup.ttl(), client.id());
      return entry(key, renewable -> CompletableFuture.failedFuture(e)).get();
    }
    index.known.values().removeIf(CacheEntry::isForgettable);
    Key own = new Key(ref, lookup.ttl(), client.id());
    CacheEntry shared = entry(new Key(ref, lookup.ttl(), null));
    if (shared.isPerClient()) {
      return getOwn(own, lookup, index);
    }
    index.known.put(lookup, shared);
    CompletableFuture<SecretFields> answer = shared.get();
    if (answer.isDone() && !answer.isCompletedExceptionally()) {
      return answer;
    }
    // Only the store knows that a secret is dynamic, so the first request has to find out.
    return answer.exceptionallyCompose(
        failure -> shared.isPerClient() ? getOwn(own, lookup, index) : CacheEntry.refusal());
  }

  private CompletableFuture<SecretFields> getOwn(Key key, Lookup lookup, ClientIndex index) {
    CacheEntry entry = entry(key);
    // Checked after the entry exists: either this sees the flag, or clientEnded sees the entry.
    if (index.ended) {
      retire(key);
      return CacheEntry.refusal();
    }
    index.known.put(lookup, entry);
    return entry.get();
  }

  private CacheEntry entry(Key key) {
    return entry(key, renewable -> fetch(key, renewable));
  }

  private CacheEntry entry(Key key, CacheEntry.Fetcher fetcher) {
    return entries.compute(
        key, (k, known) -> known == null ? new CacheEntry(k, fetcher, runtime) : known.touched());
  }

  private SecretRef resolve(SecretRef ref, Client client) throws SecretUnavailable {
    if (!(ref instanceof SecretRef.Minted minted)) {
      return stores.apply(ref).resolve(ref, client);
    }
    Map<String, SecretRef> inputs = new HashMap<>();
    for (Map.Entry<String, SecretRef> input : minted.inputs().entrySet()) {
      inputs.put(input.getKey(), resolve(input.getValue(), client));
    }
    return new SecretRef.Minted(minted.issuer(), inputs);
  }

  private CompletableFuture<FetchedSecret> fetch(Key key, @Nullable FetchedSecret renewable) {
    SecretStore store = stores.apply(key.ref());
    if (!(key.ref() instanceof SecretRef.Minted minted)) {
      return store.fetch(new SecretRequest(key.ref(), key.owner(), renewable, Map.of()));
    }
    Map<String, SecretFields> inputs = new ConcurrentHashMap<>();
    CompletableFuture<?> all = CompletableFuture.completedFuture(inputs);
    for (Map.Entry<String, SecretRef> input : minted.inputs().entrySet()) {
      all =
          all.thenCompose(last -> input(input.getValue(), key.owner()))
              .thenAccept(value -> inputs.put(input.getKey(), value));
    }
    return all.thenCompose(
        read -> store.fetch(new SecretRequest(minted, key.owner(), renewable, inputs)));
  }

  /** If an input is issued for each client, then so is the token. */
  private CompletableFuture<SecretFields> input(SecretRef ref, @Nullable String owner) {
    CacheEntry shared = entry(new Key(ref, ON_EACH_USE, null));
    return shared
        .get()
        .exceptionallyCompose(
            failure ->
                shared.isPerClient() && owner != null
                    ? entry(new Key(ref, ON_EACH_USE, owner)).get()
                    : CacheEntry.refusal())
        .exceptionallyCompose(
            failure ->
                CompletableFuture.failedFuture(
                    new SecretUnavailable(
                        shared.isPerClient() && owner == null
                            ? SecretUnavailable.Kind.NOT_SHARED
                            : SecretUnavailable.Kind.NO_INPUT,
                        "no secret from " + ref)));
  }

  void rejected(SecretRef ref, Duration ttl, Client client, SecretFields used) {
    ClientIndex index = clients.getIfPresent(client.id());
    CacheEntry entry = index == null ? null : index.known.get(lookupOf(ref, ttl, client));
    if (entry != null) {
      entry.rejected(used);
    }
  }

  void clientEnded(String id) {
    ClientIndex index = clients.asMap().remove(id);
    if (index != null) {
      index.ended = true;
    }
    entries.keySet().stream().filter(key -> id.equals(key.owner())).forEach(this::retire);
  }

  void sweep() {
    entries.forEach(
        (key, entry) -> {
          if (entry.sweep()) {
            entries.computeIfPresent(key, (k, idle) -> idle.isForgettable() ? null : idle);
          }
        });
  }

  void clear() {
    entries.keySet().forEach(this::retire);
  }

  private void retire(Key key) {
    CacheEntry entry = entries.remove(key);
    if (entry != null) {
      entry.retire();
    }
  }
}
