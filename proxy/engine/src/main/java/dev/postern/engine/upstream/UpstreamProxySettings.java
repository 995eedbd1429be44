package dev.postern.engine.upstream;

import dev.postern.core.net.Authority;
import dev.postern.core.policy.SecretRef;
import dev.postern.engine.secret.Secret;
import org.jspecify.annotations.Nullable;

/** The proxy that Postern itself leaves through, as configured: no password has been fetched. */
public record UpstreamProxySettings(Authority address, @Nullable Login login, NoProxy noProxy) {
  /** A user, and where the password is. */
  public sealed interface Login {
    String user();
  }

  /** Written into the proxy's URL. */
  public record InUrl(String user, Secret password) implements Login {}

  /** Kept in a file or a variable. */
  public record Stored(String user, SecretRef password) implements Login {}
}
