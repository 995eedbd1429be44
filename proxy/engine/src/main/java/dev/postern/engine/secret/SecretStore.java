package dev.postern.engine.secret;

import dev.postern.core.identity.Client;
import dev.postern.core.policy.SecretRef;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A place where secrets are kept. {@link Secrets} caches the values. Only closing may block. */
public interface SecretStore extends AutoCloseable {
  /** The other methods are given only references for which this is true. */
  boolean holds(SecretRef ref);

  /** Fills in the client's identity. Clients whose references are then equal share a value. */
  default SecretRef resolve(SecretRef ref, Client client) throws SecretUnavailable {
    return ref;
  }

  /**
   * Fetches the current value, or fails with {@link SecretUnavailable}.
   *
   * @param owner the id of the client that the value is for; null if all clients share the value
   * @param renewable the cached value, if extending its lease would do as well as a new value
   */
  CompletableFuture<FetchedSecret> fetch(
      SecretRef ref, @Nullable String owner, @Nullable FetchedSecret renewable);

  /** Everything through which a sandbox could get at this store, or at these secrets in it. */
  Protection protection(List<SecretRef> refs);

  /** Starts any renewal or revocation that is due. Called several times a second. */
  default void sweep() {}

  /** Revokes whatever was issued for this client alone. */
  default void clientEnded(String clientId) {}

  @Override
  default void close() {}
}
