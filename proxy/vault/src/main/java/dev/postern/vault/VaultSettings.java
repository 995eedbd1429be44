package dev.postern.vault;

import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Which Vault to ask, and how.
 *
 * @param caFile the only roots trusted for Vault, in a file or a folder; null for the JDK's
 * @param grace how long past its ttl a cached secret serves in an outage
 * @param leaseIdle how long a client's lease may go unused before it is revoked
 */
public record VaultSettings(
    URI address,
    @Nullable Path caFile,
    @Nullable ClientCertificate clientCertificate,
    @Nullable String namespace,
    VaultAuth auth,
    Duration grace,
    Duration leaseIdle) {
  /** PEM files, for a Vault whose listener requires a client certificate. */
  public record ClientCertificate(Path cert, Path key) {}

  /** The port that Vault is reached on, which no policy may open to a sandbox. */
  public int port() {
    if (address.getPort() > 0) {
      return address.getPort();
    }
    return "https".equals(address.getScheme()) ? 443 : 80;
  }
}
