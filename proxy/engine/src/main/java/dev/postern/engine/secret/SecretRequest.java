package dev.postern.engine.secret;

import dev.postern.core.policy.SecretRef;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What the cache asks of a store.
 *
 * @param ref with the client's identity filled in
 * @param owner the id of the client that the value is for; null if all clients share the value
 * @param renewable the cached value, if extending it would do as well as a new value
 * @param inputs for a minted token, its inputs as they are now
 */
public record SecretRequest(
    SecretRef ref,
    @Nullable String owner,
    @Nullable FetchedSecret renewable,
    Map<String, SecretFields> inputs) {}
