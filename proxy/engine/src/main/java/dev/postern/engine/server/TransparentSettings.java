package dev.postern.engine.server;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The listeners for clients that know of no proxy. Each is null unless it is wanted.
 *
 * @param addresses what DNS answers: where sandboxes reach the other two on ports 443 and 80
 */
public record TransparentSettings(
    @Nullable InetSocketAddress https,
    @Nullable InetSocketAddress http,
    @Nullable InetSocketAddress dns,
    List<InetAddress> addresses) {
  /** Keeps every DNS answer small, and within the 512 bytes that any client takes. */
  public static final int MAX_ADDRESSES = 4;
}
