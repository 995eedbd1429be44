package dev.postern.core.identity;

import java.net.InetAddress;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Identifies the caller of each request. For a known caller the future is already complete. */
public interface ClientAuthenticator {
  /** Fails with {@code unknown_client}: status 407 where a password would help, else 403. */
  CompletableFuture<Client> authenticate(InetAddress source, @Nullable String proxyPassword);

  /** Whether a caller can start before it is known, and so may ask whether it is. */
  default boolean learnsCallersLate() {
    return false;
  }
}
