package dev.postern.engine.secret;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One Vault: its login, its leases, and the threads on which their blocking calls run. */
final class Vault implements AutoCloseable {
  private final VaultSettings settings;
  private final Consumer<String> log;
  private final VaultLogin login;
  private final Leases leases;
  private final VaultSource reader;
  private final FetchPool readThreads;
  // Apart, so that a queue of reads cannot let the token lapse.
  private final FetchPool loginThread;
  private CompletableFuture<?> upkeep = CompletableFuture.completedFuture(true);

  Vault(
      VaultSettings settings,
      @Nullable Path stateDir,
      MonotonicClock time,
      Duration deadline,
      Consumer<String> log)
      throws Misconfigured {
    this.settings = settings;
    this.log = log;
    VaultApi api = new VaultApi(settings);
    RefusedLogins refused = new RefusedLogins(settings, stateDir, InstantSource.system());
    this.login = new VaultLogin(new VaultTokens(api, settings.auth(), refused, time), time, log);
    this.leases = new Leases(api, login, time, deadline, log);
    this.reader = new VaultSource(api, login, leases, time);
    this.readThreads = new FetchPool("postern-vault", VaultApi.CONCURRENT_CALLS, deadline);
    this.loginThread = new FetchPool("postern-login", 2, deadline);
  }

  Source source(SecretRef.VaultPath ref, @Nullable String owner) {
    return new Source() {
      @Override
      public CompletableFuture<FetchedSecret> fetch(@Nullable FetchedSecret renewable) {
        return readThreads.start(
            () -> reader.renewOrRead(renewable, ref, owner),
            late -> {
              if (late.lease() != null && !late.equals(renewable)) {
                leases.revokeAfter(0, late.lease());
              }
            });
      }

      @Override
      public long grace() {
        return settings.grace().toNanos();
      }

      @Override
      public long leaseIdle() {
        return settings.leaseIdle().toNanos();
      }

      @Override
      public void revokeAfter(long delay, Lease lease) {
        leases.revokeAfter(delay, lease);
      }

      @Override
      public void revokeOnceUnused(Lease lease) {
        leases.revokeOnceUnused(lease);
      }
    };
  }

  JsonNode write(String apiPath, Map<String, Object> body) throws SecretUnavailable {
    try {
      return readThreads.start(() -> reader.write(apiPath, body)).get();
    } catch (ExecutionException e) {
      throw SecretUnavailable.from(e.getCause() == null ? e : e.getCause());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SecretUnavailable("Postern is stopping");
    }
  }

  void clientEnded(String id) {
    leases.revokeAllOf(id);
  }

  synchronized void sweep() {
    leases.sweep();
    if (upkeep.isDone()) {
      upkeep =
          loginThread.start(
              () -> {
                login.keepAlive();
                return true;
              });
    }
  }

  /** Takes at most five seconds. */
  @Override
  public void close() {
    // A read under way may yet be granted a lease.
    readThreads.drain(Duration.ofSeconds(1));
    await(leases.revokeAll(), 3);
    int left = leases.count();
    await(
        loginThread.start(
            () -> {
              login.logOut();
              return true;
            }),
        1);
    if (left > 0) {
      log.accept(
          "Stopping with " + left + " Vault leases not revoked; they end with their TTL or token");
    }
    leases.close();
    loginThread.close();
  }

  private void await(CompletableFuture<?> work, int seconds) {
    try {
      work.get(seconds, TimeUnit.SECONDS);
    } catch (ExecutionException | TimeoutException e) {
      Throwable cause = e.getCause() == null ? e : e.getCause();
      log.accept("Could not finish revoking in Vault: " + SecretUnavailable.from(cause).why());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
