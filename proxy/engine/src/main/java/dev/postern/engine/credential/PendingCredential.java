package dev.postern.engine.credential;

import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.BodyFilter;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.secret.SecretFields;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/** A credential on its way into one request. It is used on that request's event loop. */
public interface PendingCredential {
  /** The secret to fetch. */
  SecretRef source();

  /** Whether the request must wait until {@link #readBody} has seen all of its body. */
  default boolean needsBody() {
    return false;
  }

  /** Runs before any lookup or fetch. */
  default void readBody(ByteBuf body) throws Refused {}

  /** {@code head} no longer has the client's own keys. */
  RequestHead attach(RequestHead head, SecretFields secret) throws Refused;

  /** After {@link #attach}: what the body must go through. Null if it passes as it is. */
  default @Nullable BodyFilter uploadFilter() {
    return null;
  }

  /** Whether this answer may mean that the secret was rotated. */
  default boolean isRejection(int status, SecretFields used) {
    return status == 401;
  }
}
