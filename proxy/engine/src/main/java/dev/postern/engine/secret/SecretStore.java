package dev.postern.engine.secret;

import dev.postern.core.identity.Client;
import dev.postern.core.policy.SecretRef;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * A place where secrets are kept. {@link Secrets} caches the values. Only replacing and closing
 * block.
 */
public interface SecretStore extends AutoCloseable {
  /** The other methods are given only references for which this is true. */
  boolean holds(SecretRef ref);

  /** Fills in the client's identity. Clients whose references are then equal share a value. */
  default SecretRef resolve(SecretRef ref, Client client) throws SecretUnavailable {
    return ref;
  }

  /** Fetches the current value, or fails with {@link SecretUnavailable}. */
  CompletableFuture<FetchedSecret> fetch(SecretRequest request);

  /**
   * Stores the next value of a secret that rotates, unless somebody has stored another meanwhile.
   * Blocks. False if this store cannot be written at all.
   *
   * @param spent the values that may be overwritten
   */
  default boolean replace(SecretRef ref, Set<Secret> spent, Secret next) throws SecretUnavailable {
    return false;
  }

  /** Everything through which a sandbox could get at this store, or at these secrets in it. */
  Protection protection(List<SecretRef> refs);

  /** Starts any renewal or revocation that is due. Called several times a second. */
  default void sweep() {}

  /** Revokes whatever was issued for this client alone. */
  default void clientEnded(String clientId) {}

  @Override
  default void close() {}
}
