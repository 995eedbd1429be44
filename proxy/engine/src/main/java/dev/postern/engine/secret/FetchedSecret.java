package dev.postern.engine.secret;

import org.jspecify.annotations.Nullable;

/**
 * What a source gave.
 *
 * @param endsAt when a value with no lease stops working, if the source said so
 */
record FetchedSecret(Secret value, @Nullable Lease lease, long endsAt) {
  FetchedSecret(Secret value) {
    this(value, null, MonotonicClock.NEVER);
  }
}
