package dev.postern.engine.secret;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.postern.core.identity.Client;
import dev.postern.core.policy.SecretRef;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Decides which entry serves a client, and so which clients share a secret. */
final class SecretCache {
  private static final int MAX_CLIENTS = 50_000;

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

  /** With the client's id, all that decides a {@link Key}. */
  private record Question(
      SecretRef ref, Duration ttl, @Nullable String namespace, @Nullable String template) {
    Question(SecretRef ref, Duration ttl, Client client) {
      this(ref, ttl, client.namespace(), client.template());
    }
  }

  /** Where one client's questions led before, so that a warm request fills in no path. */
  private static final class Routes {
    final Map<Question, CacheEntry> known = new ConcurrentHashMap<>();
    volatile boolean ended;
  }

  private final Map<Key, CacheEntry> entries = new ConcurrentHashMap<>();
  private final Cache<String, Routes> clients =
      Caffeine.newBuilder().maximumSize(MAX_CLIENTS).build();
  private final Function<Key, Source> sources;
  private final MonotonicClock time;
  private final Consumer<String> log;

  SecretCache(Function<Key, Source> sources, MonotonicClock time, Consumer<String> log) {
    this.sources = sources;
    this.time = time;
    this.log = log;
  }

  CompletableFuture<Secret> get(SecretRef ref, Duration ttl, Client client) {
    Routes routes = clients.get(client.id(), id -> new Routes());
    Question question = new Question(ref, ttl, client);
    CacheEntry known = routes.known.get(question);
    CompletableFuture<Secret> hit = known == null ? null : known.hit();
    return hit != null ? hit : find(question, client, routes);
  }

  CompletableFuture<Optional<Secret>> getStored(SecretRef ref, Duration ttl, Client client) {
    try {
      return entry(new Key(PathTemplate.resolve(ref, client), ttl, null), sources).getIfAny();
    } catch (SecretUnavailable notForThisClient) {
      return CompletableFuture.completedFuture(Optional.empty());
    }
  }

  private CompletableFuture<Secret> find(Question question, Client client, Routes routes) {
    SecretRef ref;
    try {
      ref = PathTemplate.resolve(question.ref(), client);
    } catch (SecretUnavailable e) {
      // Through an entry, so that a client that retries is not logged each time.
      Key key = new Key(question.ref(), question.ttl(), client.id());
      return entry(key, unused -> held -> CompletableFuture.failedFuture(e)).get();
    }
    Key own = new Key(ref, question.ttl(), client.id());
    CacheEntry shared = entry(new Key(ref, question.ttl(), null), sources);
    if (shared.isPerClient()) {
      return getOwn(own, question, routes);
    }
    routes.known.put(question, shared);
    CompletableFuture<Secret> answer = shared.get();
    if (answer.isDone() && !answer.isCompletedExceptionally()) {
      return answer;
    }
    // Only Vault can say that a path is dynamic, so the first request finds out on the way.
    return answer.exceptionallyCompose(
        failure -> shared.isPerClient() ? getOwn(own, question, routes) : CacheEntry.refusal());
  }

  private CompletableFuture<Secret> getOwn(Key key, Question question, Routes routes) {
    CacheEntry entry = entry(key, sources);
    // Checked after the entry exists: either this sees the end, or the end sees the entry.
    if (routes.ended) {
      retire(key);
      return CacheEntry.refusal();
    }
    routes.known.put(question, entry);
    return entry.get();
  }

  private CacheEntry entry(Key key, Function<Key, Source> source) {
    return entries.compute(
        key,
        (k, known) ->
            known == null ? new CacheEntry(k, source.apply(k), time, log) : known.touched());
  }

  void rejected(SecretRef ref, Duration ttl, Client client, Secret used) {
    Routes routes = clients.getIfPresent(client.id());
    CacheEntry entry = routes == null ? null : routes.known.get(new Question(ref, ttl, client));
    if (entry != null) {
      entry.rejected(used);
    }
  }

  void clientEnded(String id) {
    Routes routes = clients.asMap().remove(id);
    if (routes != null) {
      routes.ended = true;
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
