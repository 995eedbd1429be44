package dev.postern.vault;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.identity.Client;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.secret.FetchPool;
import dev.postern.engine.secret.FetchedSecret;
import dev.postern.engine.secret.MonotonicClock;
import dev.postern.engine.secret.Protection;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretRequest;
import dev.postern.engine.secret.SecretRuntime;
import dev.postern.engine.secret.SecretStore;
import dev.postern.engine.secret.SecretUnavailable;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** One Vault: its login, its leases, and the threads on which their blocking calls run. */
public final class Vault implements SecretStore {
  private final Protection protection;
  private final Consumer<String> log;
  private final VaultLogin login;
  private final Leases leases;
  private final VaultReader reader;
  private final FetchPool readThreads;
  // A pool of its own, so that a queue of reads cannot let the token lapse.
  private final FetchPool loginThread;
  private CompletableFuture<?> keepAlive = CompletableFuture.completedFuture(true);

  /** Makes no call yet. The state folder remembers refused AppRole logins across restarts. */
  public Vault(
      VaultSettings settings,
      Map<String, String> environment,
      @Nullable Path stateDir,
      SecretRuntime runtime,
      ObjLongConsumer<String> onCall)
      throws Misconfigured {
    this.protection = VaultProtection.of(settings, environment);
    this.log = runtime.log();
    MonotonicClock time = runtime.time();
    VaultApi api = new VaultApi(settings, onCall);
    RefusedLogins refused = new RefusedLogins(settings, stateDir, InstantSource.system());
    this.login = new VaultLogin(new VaultTokens(api, settings.auth(), refused, time), time, log);
    this.leases = new Leases(api, login, settings.leaseIdle(), runtime);
    this.reader = new VaultReader(api, login, leases, settings.grace(), time);
    this.readThreads =
        new FetchPool("postern-vault", VaultApi.CONCURRENT_CALLS, runtime.deadline());
    this.loginThread = new FetchPool("postern-login", 2, runtime.deadline());
    if (settings.auth() instanceof VaultAuth.None) {
      log.accept(
          "VAULT_TOKEN is not set, so no credential can be read from "
              + settings.address()
              + " unless it is a Vault Proxy with auto-auth");
    }
  }

  @Override
  public boolean holds(SecretRef ref) {
    return ref instanceof SecretRef.VaultPath;
  }

  @Override
  public SecretRef resolve(SecretRef ref, Client client) throws SecretUnavailable {
    return PathTemplate.resolve((SecretRef.VaultPath) ref, client);
  }

  @Override
  public CompletableFuture<FetchedSecret> fetch(SecretRequest request) {
    FetchedSecret renewable = request.renewable();
    return readThreads.start(
        () -> reader.renewOrRead(renewable, (SecretRef.VaultPath) request.ref(), request.owner()),
        late -> {
          if (late.lease() != null && !late.equals(renewable)) {
            late.lease().revokeAfter(0);
          }
        });
  }

  @Override
  public boolean replace(SecretRef ref, Set<Secret> spent, Secret next) throws SecretUnavailable {
    return call(() -> reader.replace((SecretRef.VaultPath) ref, spent, next));
  }

  @Override
  public Protection protection(List<SecretRef> refs) {
    return protection;
  }

  /** A blocking POST under Postern's login. Returns the answer's {@code data}. */
  JsonNode write(String apiPath, Map<String, Object> body) throws SecretUnavailable {
    return call(() -> reader.write(apiPath, body));
  }

  private <T> T call(FetchPool.Read<T> work) throws SecretUnavailable {
    try {
      return readThreads.start(work).get();
    } catch (ExecutionException e) {
      throw SecretUnavailable.from(e.getCause() == null ? e : e.getCause());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SecretUnavailable("Postern is stopping");
    }
  }

  @Override
  public void clientEnded(String id) {
    leases.revokeAllOf(id);
  }

  @Override
  public synchronized void sweep() {
    leases.sweep();
    if (keepAlive.isDone()) {
      keepAlive =
          loginThread.start(
              () -> {
                login.keepAlive();
                return true;
              });
    }
  }

  /** Revokes every lease, and the tokens that Postern obtained. Takes at most five seconds. */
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
