package dev.postern.core.identity;

import dev.postern.core.net.Cidr;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/**
 * One of the operator's {@code clients}. A caller must meet every condition that it has.
 *
 * @param tokenSha256 the SHA-256 of its proxy password, as 64 hex digits
 */
public record ClientEntry(
    String name,
    String policy,
    @Nullable Cidr cidr,
    @Nullable String tokenSha256,
    @Nullable SpiffePattern spiffe,
    @Nullable TokenRule jwt,
    boolean namesBySni) {
  public ClientEntry {
    if (cidr == null && tokenSha256 == null && spiffe == null && jwt == null) {
      throw new IllegalArgumentException("nothing identifies the client " + name);
    }
  }

  public ClientEntry(
      String name, String policy, @Nullable Cidr cidr, @Nullable String tokenSha256) {
    this(name, policy, cidr, tokenSha256, null, null, false);
  }

  /** Whether it stands for many clients, each named {@code NAME/SUBJECT}. */
  public boolean isSigned() {
    return spiffe != null || jwt != null;
  }

  /** The name of the entry that a signed client comes from. */
  public static String nameOf(String clientId) {
    return clientId.split("/", 2)[0];
  }

  public boolean admits(InetAddress source) {
    return cidr == null || cidr.contains(source);
  }
}
