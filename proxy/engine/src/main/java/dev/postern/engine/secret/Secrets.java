package dev.postern.engine.secret;

import com.fasterxml.jackson.databind.JsonNode;
import com.github.benmanes.caffeine.cache.Ticker;
import dev.postern.core.identity.Client;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Gives a request its secret. None is fetched until one asks, so Vault may be down at start. */
public final class Secrets implements AutoCloseable {
  private static final Duration DEADLINE = Duration.ofSeconds(10);
  private static final long SWEEP_MILLIS = 200;

  private final @Nullable Vault vault;
  private final MonotonicClock time;
  private final LocalSource local;
  private final SecretCache cache;
  // Apart from Vault's, so that a Vault that hangs delays no file.
  private final FetchPool localThreads;
  private final ScheduledExecutorService sweeper;
  private final Consumer<String> log;

  /** The state folder remembers refused AppRole logins across restarts. */
  public Secrets(
      @Nullable VaultSettings vault, Map<String, String> environment, @Nullable Path stateDir)
      throws Misconfigured {
    this(
        vault,
        environment,
        stateDir,
        Ticker.systemTicker(),
        DEADLINE,
        LoggerFactory.getLogger(Secrets.class)::warn);
  }

  Secrets(
      @Nullable VaultSettings vault,
      Map<String, String> environment,
      @Nullable Path stateDir,
      Ticker ticker,
      Duration deadline,
      Consumer<String> log)
      throws Misconfigured {
    // Paths hold names that others choose.
    this.log = line -> log.accept(line.replaceAll("\\p{Cntrl}", "?"));
    this.time = new MonotonicClock(ticker);
    this.vault = vault == null ? null : new Vault(vault, stateDir, time, deadline, this.log);
    if (vault != null && vault.auth() instanceof VaultAuth.None) {
      log.accept(
          "VAULT_TOKEN is not set, so no credential can be read from "
              + vault.address()
              + " unless it is a Vault Proxy with auto-auth");
    }
    this.local = new LocalSource(environment);
    this.localThreads = new FetchPool("postern-secret", 2, deadline);
    this.cache = new SecretCache(this::source, time, this.log);
    this.sweeper = Executors.newSingleThreadScheduledExecutor(FetchPool.daemons("postern-refresh"));
    var unused =
        sweeper.scheduleWithFixedDelay(
            this::sweep, SWEEP_MILLIS, SWEEP_MILLIS, TimeUnit.MILLISECONDS);
  }

  /**
   * Never blocks. The future is already complete when the secret is cached, and otherwise completes
   * on another thread. It fails only with {@code secret_unavailable}.
   */
  public CompletableFuture<Secret> get(SecretRef ref, Duration ttl, Client client) {
    return cache.get(ref, ttl, client);
  }

  /**
   * As {@link #get}, for a secret that is only to be masked. It issues no dynamic secret, and is
   * empty where there is no value. It fails if an outage hides a value that was never seen.
   */
  public CompletableFuture<Optional<Secret>> getStored(SecretRef ref, Duration ttl, Client client) {
    return cache.getStored(ref, ttl, client);
  }

  /**
   * An origin answered 401 to {@code used}: read it again early, within a rate limit. The next
   * {@link #get} waits briefly for that. Never blocks.
   */
  public void rejected(SecretRef ref, Duration ttl, Client client, Secret used) {
    cache.rejected(ref, ttl, client, used);
  }

  /** A request that went out with {@code used} is still open, so its lease is in use. */
  public void stillCarried(Secret used) {
    Lease lease = used.lease();
    if (lease != null) {
      lease.carried(time.now());
    }
  }

  /** Forgets what was this client's alone, and revokes its leases. Never blocks. */
  public void clientEnded(String clientId) {
    cache.clientEnded(clientId);
    if (vault != null) {
      vault.clientEnded(clientId);
    }
  }

  /**
   * A blocking POST of strings, numbers and booleans under Postern's login. Returns the answer's
   * {@code data}.
   */
  public JsonNode writeToVault(String apiPath, Map<String, Object> body) throws SecretUnavailable {
    if (vault == null) {
      throw noVault();
    }
    return vault.write(apiPath, body);
  }

  private Source source(SecretCache.Key key) {
    if (key.ref() instanceof SecretRef.File file) {
      return held -> localThreads.start(() -> new FetchedSecret(LocalSource.read(file)));
    }
    if (key.ref() instanceof SecretRef.Env variable) {
      return held -> localThreads.start(() -> new FetchedSecret(local.read(variable)));
    }
    return vault == null
        ? held -> CompletableFuture.failedFuture(noVault())
        : vault.source((SecretRef.VaultPath) key.ref(), key.owner());
  }

  private static SecretUnavailable noVault() {
    return new SecretUnavailable("no Vault is configured; set VAULT_ADDR or vault.address");
  }

  /** Starts whatever renewal, refresh or revocation is due. */
  void sweep() {
    try {
      if (vault != null) {
        vault.sweep();
      }
      cache.sweep();
    } catch (RuntimeException e) {
      // Letting it out would end every later sweep.
      log.accept("Secrets could not be refreshed: " + e.getClass().getName());
    }
  }

  /** Revokes every lease, and a token that Postern itself obtained. Takes at most five seconds. */
  @Override
  public void close() {
    if (sweeper.isShutdown()) {
      return;
    }
    sweeper.shutdownNow();
    cache.clear();
    if (vault != null) {
      vault.close();
    }
    localThreads.close();
  }
}
