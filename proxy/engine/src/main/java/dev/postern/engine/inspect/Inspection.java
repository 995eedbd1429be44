package dev.postern.engine.inspect;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.BodyFilter;
import io.netty.buffer.ByteBuf;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One request under one inspector. It is used on that request's event loop. */
public interface Inspection {
  /** More than the 32 MB of a model request, and less than a sidecar gives one client. */
  int MAX_WHOLE_BYTES = 34 << 20;

  /** The longest value that may differ between a request and its approved repeat. */
  int MAX_VOLATILE_BYTES = 512;

  /** A refusal in the form that the protocol's clients show. */
  @SuppressWarnings("ArrayRecordComponent") // It is sent once, and never compared.
  record Answer(int status, String contentType, byte[] body) {}

  /** The client is read until this much waits. By then {@link #look} must have answered. */
  int maxBytes();

  /**
   * Sees the body so far, each time that it grows. Until this passes it, the request causes no
   * lookup, dial or fetch.
   *
   * @return whether the request may go on
   */
  boolean look(ByteBuf body, boolean ended) throws Refused;

  /** For a request that was passed before its end: what all of its body must go through. */
  default @Nullable BodyFilter uploadFilter() {
    return null;
  }

  /** What the client's frames must go through, once the request has become a WebSocket. */
  default @Nullable BodyFilter webSocketFilter() {
    return null;
  }

  /** Asked once the request has been passed. */
  default @Nullable ResponseFilter responseFilter() {
    return null;
  }

  /** For an approver: a push's commands. Null for any other request. */
  default @Nullable List<String> refUpdates() {
    return null;
  }

  /** Whether the request can change nothing, and only comes before one that needs approval. */
  default boolean isProbe() {
    return false;
  }

  /** The whole body, less what a client changes when it sends the request again. Null for all. */
  default @Nullable List<ByteBuf> identifyingParts(ByteBuf body) {
    return null;
  }

  /** Null where the usual form serves. {@code text} is for people, and may have several lines. */
  default @Nullable Answer refusal(Refused why, String text) {
    return null;
  }

  /** The last bytes of a response that is under way, if the protocol can still say why it ends. */
  default byte @Nullable [] refusalInResponse(Refused why, String text) {
    return null;
  }
}
