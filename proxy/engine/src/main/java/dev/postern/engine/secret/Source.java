package dev.postern.engine.secret;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What a cache entry needs of the place where its secret is kept. Nothing here blocks. */
interface Source {
  /**
   * The secret as it is now.
   *
   * @param renewable what is held now, if extending its lease would do as well as a new value
   */
  CompletableFuture<FetchedSecret> fetch(@Nullable FetchedSecret renewable);

  /** How long past its ttl a value without a lease may serve in an outage. */
  default long grace() {
    return 0;
  }

  /** How long a lease may go unused. */
  default long leaseIdle() {
    return 0;
  }

  default void revokeAfter(long delay, Lease lease) {}

  default void revokeOnceUnused(Lease lease) {}
}
