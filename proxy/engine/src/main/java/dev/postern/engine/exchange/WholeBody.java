package dev.postern.engine.exchange;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.PendingCredential;
import dev.postern.engine.inspect.Inspection;
import io.netty.buffer.ByteBuf;

/**
 * Holds a request until its body has ended, for a credential that depends on all of it.
 *
 * @param declared the body's length, or -1
 */
record WholeBody(PendingCredential reader, long declared) implements Inspection {
  private static final int LIMIT = 32 << 20;

  @Override
  public int maxBytes() {
    return LIMIT + 1;
  }

  @Override
  public boolean look(ByteBuf body, boolean ended) throws Refused {
    if (Math.max(declared, body.readableBytes()) > LIMIT) {
      throw new Refused(
          Reason.UPLOAD_TOO_LARGE,
          "The proxy must read this body whole before it can sign it, and holds 32 MiB at most.");
    }
    if (ended) {
      reader.readBody(body.duplicate());
    }
    return ended;
  }
}
