package dev.postern.core.identity;

import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/**
 * Whose share of the limits something is charged to. Callers that are not known, or are known only
 * by their address, share that address's. A signed or temporary client has one wherever it calls
 * from. A listed password has one at each address, since a fleet may be given the same.
 */
public record Account(@Nullable InetAddress address, @Nullable String client) {
  public static Account of(InetAddress address) {
    return new Account(address, null);
  }
}
