package dev.postern.engine.upstream;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Scheme;
import dev.postern.engine.http.ConnectionLogin;
import org.jspecify.annotations.Nullable;

/**
 * Two requests may share a connection only if their routes are equal and its address is among the
 * vetted addresses of each. The client is part of it, so that an origin that loses its place in a
 * connection cannot hand one sandbox's response to another.
 *
 * @param login set if the connection is for one of the client's connections alone
 */
public record Route(
    Scheme scheme,
    Authority authority,
    String policy,
    String client,
    @Nullable ConnectionLogin login) {
  public Route boundTo(ConnectionLogin newLogin) {
    return new Route(scheme, authority, policy, client, newLogin);
  }

  /** Cheaper than a record's own, which is slow until it is optimised. */
  @Override
  public int hashCode() {
    return 31 * authority.host().hashCode() + client.hashCode();
  }

  boolean hasEnded() {
    return login != null && login.hasEnded();
  }
}
