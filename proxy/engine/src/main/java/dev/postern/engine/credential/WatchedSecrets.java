package dev.postern.engine.credential;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.postern.core.net.Host;
import dev.postern.engine.credential.KnownSecrets.Value;
import dev.postern.engine.secret.BasicLogin;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What must not come back in one response: its host's secrets, and an upstream proxy's login. */
public final class WatchedSecrets {
  private record LoginIndexes(SecretIndex asSent, SecretIndex withPassword) {}

  private static final LoadingCache<BasicLogin, LoginIndexes> LOGINS =
      Caffeine.newBuilder()
          .maximumSize(4)
          .executor(Runnable::run)
          .build(
              login ->
                  new LoginIndexes(
                      new SecretIndex(List.of(SecretPattern.of(login, false))),
                      new SecretIndex(List.of(SecretPattern.of(login, true)))));

  private final KnownSecrets known;
  private final Host host;
  private final List<Value> own;
  private final @Nullable LoginIndexes login;
  private final SecretIndex[] indexes;

  /**
   * @param own the values of the caller's credentials for the host, which are known from here on
   * @param upstreamProxy the login that goes with a plain HTTP request, which the upstream proxy
   *     may quote
   */
  public WatchedSecrets(
      KnownSecrets known, Host host, List<Value> own, @Nullable BasicLogin upstreamProxy) {
    this.known = known;
    this.host = host;
    this.own = own;
    login = upstreamProxy == null ? null : LOGINS.get(upstreamProxy);
    indexes =
        login == null
            ? new SecretIndex[] {known.with(own)}
            : new SecretIndex[] {known.with(own), login.asSent()};
  }

  EchoSearch search() {
    int longest = 0;
    for (Value value : own) {
      longest = Math.max(longest, value.secret().length());
    }
    return new EchoSearch(host, this::current, longest);
  }

  /**
   * The upstream proxy's bare password may be a common word, so it is looked for only in errors.
   */
  void answered(int status) {
    if (login != null && status >= 400) {
      indexes[1] = login.withPassword();
    }
  }

  private SecretIndex[] current() {
    if (!indexes[0].equals(known.index())) {
      indexes[0] = known.with(own);
    }
    return indexes;
  }
}
