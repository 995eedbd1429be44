package dev.postern.engine.credential;

import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;

/** Knows where the messages of a body end, which is where nothing may be held back. */
interface Messages {
  /** Reads all of {@code in}, and writes what may go to the client, masked. */
  void pass(ByteBuf in, ByteBuf out) throws Refused;

  void end(ByteBuf out) throws Refused;
}
