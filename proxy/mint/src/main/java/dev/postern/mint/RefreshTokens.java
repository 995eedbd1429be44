package dev.postern.mint;

import dev.postern.core.policy.SecretRef;
import dev.postern.engine.secret.RetrySchedule;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretRuntime;
import dev.postern.engine.secret.SecretStore;
import dev.postern.engine.secret.SecretUnavailable;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Follows refresh tokens that rotate, and writes each new one back to its store. */
final class RefreshTokens {
  /** More than a store's answer can lag behind. */
  private static final int REMEMBERED = 16;

  private final Map<SecretRef, Chain> chains = new ConcurrentHashMap<>();
  private final List<SecretStore> stores;
  private final SecretRuntime runtime;

  RefreshTokens(List<SecretStore> stores, SecretRuntime runtime) {
    this.stores = stores;
    this.runtime = runtime;
  }

  /** The successive tokens of one source. Hold its lock from {@link #current} on. */
  final class Chain {
    private final SecretRef source;
    private final Set<Secret> spent = new LinkedHashSet<>();
    private final RetrySchedule retries = new RetrySchedule();
    private @Nullable Secret newest;
    private volatile boolean unsaved;
    private boolean unwritable;

    private Chain(SecretRef source) {
      this.source = source;
    }

    /** A stored token that was never spent here is somebody's replacement, and wins. */
    Secret current(Secret stored) {
      return newest != null && spent.contains(stored) ? newest : stored;
    }

    void rotated(Secret stored, Secret used, Secret next) {
      // Added anew, so that a token which stays in its store is never the oldest.
      spent.remove(stored);
      spent.add(stored);
      spent.add(used);
      while (spent.size() > REMEMBERED) {
        spent.remove(spent.iterator().next());
      }
      newest = next;
      unsaved = !unwritable;
      save();
    }

    private synchronized void saveIfDue() {
      if (retries.allows(runtime.time().now())) {
        save();
      }
    }

    private synchronized void save() {
      if (!unsaved || newest == null) {
        return;
      }
      SecretStore store = stores.stream().filter(one -> one.holds(source)).findAny().orElseThrow();
      try {
        unwritable = !store.replace(source, Set.copyOf(spent), newest);
        unsaved = false;
        retries.succeeded();
        if (unwritable) {
          warn("a refresh token that rotates must live in Vault's KV engine");
        }
      } catch (SecretUnavailable failure) {
        if (retries.failed(runtime.time().now(), failure.why())) {
          warn(failure.why() + "; trying again");
        }
      }
    }

    private void warn(String why) {
      runtime
          .log()
          .accept(
              "The issuer has replaced the refresh token from %s, and a restart would lose the new one: %s"
                  .formatted(source, why));
    }
  }

  Chain of(SecretRef source) {
    return chains.computeIfAbsent(source, Chain::new);
  }

  boolean isInUse() {
    return !chains.isEmpty();
  }

  boolean hasUnsaved() {
    return chains.values().stream().anyMatch(chain -> chain.unsaved);
  }

  boolean saveDue() {
    chains.values().stream().filter(chain -> chain.unsaved).forEach(Chain::saveIfDue);
    return true;
  }

  void saveAtStop() {
    chains.values().stream().filter(chain -> chain.unsaved).forEach(Chain::save);
  }
}
