package dev.postern.core.identity;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Identifies the caller of each request. For a known caller the future is already complete. */
public interface ClientAuthenticator {
  /** Fails with {@code unknown_client}: status 407 where a password would help, else 403. */
  CompletableFuture<Client> authenticate(Evidence evidence);

  /** Who the caller is, if that takes no wait. It is for records and limits, and admits nothing. */
  default @Nullable Client recognize(Evidence evidence) {
    return ifKnown(authenticate(evidence));
  }

  /** Whether a caller can start before it is known, and so may ask whether it is. */
  default boolean learnsCallersLate() {
    return false;
  }

  static @Nullable Client ifKnown(CompletableFuture<Client> caller) {
    return caller.isDone() && !caller.isCompletedExceptionally() ? caller.join() : null;
  }
}
