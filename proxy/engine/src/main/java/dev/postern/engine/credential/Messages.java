package dev.postern.engine.credential;

import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;

/** Splits a body into messages, so that the masker holds nothing back at a message's end. */
interface Messages {
  /** Reads all of {@code in}, and writes what may go to the client, masked. */
  void pass(ByteBuf in, ByteBuf out) throws Refused;

  default void end(ByteBuf out) throws Refused {}
}
