package dev.postern.secret;

import org.jspecify.annotations.Nullable;

/**
 * What a source gave.
 *
 * @param endsAt when a value with no lease stops working, if the source said so
 */
record Fetched(Secret value, @Nullable Lease lease, long endsAt) {
  Fetched(Secret value) {
    this(value, null, Timeline.NEVER);
  }
}
