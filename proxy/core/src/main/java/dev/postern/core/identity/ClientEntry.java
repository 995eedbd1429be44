package dev.postern.core.identity;

import dev.postern.core.net.Cidr;
import org.jspecify.annotations.Nullable;

/**
 * One of the operator's {@code clients}. A caller must meet every condition that it has.
 *
 * @param tokenSha256 the SHA-256 of its proxy password, as 64 hex digits
 */
public record ClientEntry(
    String name, String policy, @Nullable Cidr cidr, @Nullable String tokenSha256) {
  public ClientEntry {
    if (cidr == null && tokenSha256 == null) {
      throw new IllegalArgumentException("client " + name + " has no cidr and no tokenSha256");
    }
  }
}
