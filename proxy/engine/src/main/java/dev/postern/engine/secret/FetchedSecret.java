package dev.postern.engine.secret;

import org.jspecify.annotations.Nullable;

/**
 * A value as its store gave it. A lease overrules the two times.
 *
 * @param endsAt when the value stops working, if the store said so
 * @param grace how long past its ttl the value may be served in an outage
 */
public record FetchedSecret(SecretFields value, @Nullable Lease lease, long endsAt, long grace) {}
