package dev.postern.mint;

import dev.postern.core.policy.Issuer;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.policy.Shape;
import dev.postern.engine.secret.FetchPool;
import dev.postern.engine.secret.FetchedSecret;
import dev.postern.engine.secret.MonotonicClock;
import dev.postern.engine.secret.Protection;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretFields;
import dev.postern.engine.secret.SecretRequest;
import dev.postern.engine.secret.SecretRuntime;
import dev.postern.engine.secret.SecretStore;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.engine.upstream.OwnCalls;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** The store of minted tokens. The cache asks it again well within a credential's ttl. */
public final class Minter implements SecretStore {
  /** Enough that an issuer which hangs leaves threads for the others. */
  private static final int THREADS = 64;

  /** Longer than a mint's calls can take, so that none is cut off between two of them. */
  private static final Duration DEADLINE = Duration.ofSeconds(45);

  private final MonotonicClock time;
  private final FetchPool threads = new FetchPool("postern-mint", THREADS, DEADLINE);
  private final RefreshTokens refreshTokens;
  private final OAuth2Grants oauth2;
  private final GitHubTokens gitHub;
  private final RegistryTokens registries;
  private CompletableFuture<?> saving = CompletableFuture.completedFuture(true);

  /** {@code stores} hold the inputs, and are given the refresh tokens that rotate. */
  public Minter(OwnCalls calls, List<SecretStore> stores, SecretRuntime runtime) {
    time = runtime.time();
    refreshTokens = new RefreshTokens(stores, runtime);
    oauth2 = new OAuth2Grants(calls, refreshTokens);
    gitHub = new GitHubTokens(calls);
    registries = new RegistryTokens(calls);
  }

  @Override
  public boolean holds(SecretRef ref) {
    return ref instanceof SecretRef.Minted;
  }

  @Override
  public CompletableFuture<FetchedSecret> fetch(SecretRequest request) {
    List<Secret> inputs =
        request.inputs().values().stream().flatMap(input -> input.masked().stream()).toList();
    FetchedSecret held = request.renewable();
    if (held != null && isYoung(held) && held.value().masked().containsAll(inputs)) {
      return CompletableFuture.completedFuture(held);
    }
    return threads.start(
        () -> {
          long asked = time.now();
          Token token = mint((SecretRef.Minted) request.ref(), request.inputs());
          long endsAt = MonotonicClock.endOfUse(asked, token.life());
          List<Secret> masked =
              Stream.of(List.of(token.value()), token.made(), inputs)
                  .flatMap(List::stream)
                  .distinct()
                  .toList();
          SecretFields fields = new SecretFields(Map.of(Shape.SECRET, token.value()), masked);
          // While its issuer is down, a token serves to its end.
          return new FetchedSecret(fields, null, endsAt, endsAt - asked);
        });
  }

  /** Each input is protected by its own store. */
  @Override
  public Protection protection(List<SecretRef> refs) {
    return Protection.NONE;
  }

  @Override
  public synchronized void sweep() {
    if (saving.isDone() && refreshTokens.hasUnsaved()) {
      saving = threads.start(refreshTokens::saveDue);
    }
  }

  /** Waits for a mint under way, whose answer may hold the only good refresh token. */
  @Override
  public void close() {
    threads.drain(Duration.ofSeconds(refreshTokens.isInUse() ? 10 : 0));
    refreshTokens.saveAtStop();
  }

  /** In the first half of its life, which is what its grace was set to. */
  private boolean isYoung(FetchedSecret token) {
    return time.now() < token.endsAt() - token.grace() / 2;
  }

  private Token mint(SecretRef.Minted ref, Map<String, SecretFields> inputs)
      throws SecretUnavailable {
    Issuer issuer = ref.issuer();
    if (issuer instanceof Issuer.OAuth2 client) {
      return oauth2.mint(client, ref.inputs().get(Issuer.OAuth2.REFRESH_TOKEN), inputs);
    }
    SecretFields only = inputs.values().iterator().next();
    if (issuer instanceof Issuer.ServiceAccount account) {
      return oauth2.mint(account, only);
    }
    if (issuer instanceof Issuer.GitHubApp app) {
      return gitHub.mint(app, only.value());
    }
    if (issuer instanceof RegistryScheme.Scoped scoped) {
      return registries.mint(scoped.login(), scoped.scopes(), only.value());
    }
    return registries.logIn((RegistryScheme.Login) issuer, only.value());
  }
}
