package dev.postern.engine.credential;

import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;

/** A body that is one message. */
final class PlainBody implements Messages {
  private final Masker masker;
  private long left;

  /** With a {@code length} that is not -1, the last piece goes out in one write. */
  PlainBody(Masker masker, long length) {
    this.masker = masker;
    this.left = length;
  }

  @Override
  public void pass(ByteBuf in, ByteBuf out) throws Refused {
    left -= in.readableBytes();
    masker.pass(in, in.readableBytes(), left == 0, out);
  }

  @Override
  public void end(ByteBuf out) throws Refused {
    masker.pass(Unpooled.EMPTY_BUFFER, 0, true, out);
  }
}
