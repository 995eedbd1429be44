package dev.postern.engine.exchange;

import dev.postern.core.identity.Account;
import dev.postern.core.identity.Evidence;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Scheme;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/**
 * How a request reached Postern.
 *
 * @param tunnel null for a request sent straight to the port
 * @param crowded whether its connection had to push out another, and has not been found a place
 *     since
 */
public record ConnectionInfo(
    Evidence evidence, Account account, @Nullable Tunnel tunnel, Style style, boolean crowded) {
  /** What the client takes Postern for. */
  public enum Style {
    PROXY,
    /** The origin, so that {@code Host} names it. */
    TRANSPARENT,
    /** A web server, to which a provider forwards its sandboxes' requests. */
    FORWARDED
  }

  /**
   * What was said before the first request in a tunnel.
   *
   * @param serverName the SNI as it was sent, if any
   */
  public record Tunnel(Authority target, Scheme scheme, @Nullable String serverName) {}

  public static ConnectionInfo of(InetAddress source, Style style) {
    return new ConnectionInfo(Evidence.of(source, null), Account.of(source), null, style, false);
  }

  public InetAddress source() {
    return evidence.source();
  }

  public ConnectionInfo showing(Evidence other, Account payer) {
    return new ConnectionInfo(other, payer, tunnel, style, crowded);
  }

  public ConnectionInfo crowded(boolean is) {
    return new ConnectionInfo(evidence, account, tunnel, style, is);
  }

  public ConnectionInfo inside(Tunnel opened) {
    return new ConnectionInfo(evidence, account, opened, Style.PROXY, crowded);
  }
}
