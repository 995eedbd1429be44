package dev.postern.engine.exchange;

import io.netty.buffer.ByteBuf;

/** Sees the start of a request's body, or all of it, while the request is held. */
interface BodyInspector {
  /** The client is read until this much waits. */
  int maxBytes();

  /** Looks at the body so far. Once there is a verdict, {@code done} runs before it is given. */
  void look(ByteBuf body, boolean ended, Runnable done);
}
