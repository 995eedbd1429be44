package dev.postern.engine.exchange;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Scheme;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/**
 * How a request reached Postern.
 *
 * @param password the proxy password: the CONNECT's, inside a tunnel
 * @param tunnel null for a request sent straight to the proxy port
 * @param transparent whether the client takes Postern for the origin, so that {@code Host} names it
 */
public record ConnectionInfo(
    InetAddress source, @Nullable String password, @Nullable Tunnel tunnel, boolean transparent) {
  public ConnectionInfo(InetAddress source, @Nullable String password, @Nullable Tunnel tunnel) {
    this(source, password, tunnel, false);
  }

  /**
   * What was said before the first request in a tunnel.
   *
   * @param serverName the SNI as it was sent, if any
   */
  public record Tunnel(Authority target, Scheme scheme, @Nullable String serverName) {}
}
