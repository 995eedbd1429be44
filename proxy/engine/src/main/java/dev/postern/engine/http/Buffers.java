package dev.postern.engine.http;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;

/** Holds a large body without ever holding it twice, which would not fit a sidecar's memory. */
public final class Buffers {
  /** The most that is copied when a buffer grows, or handed to TLS in one write. */
  public static final int BLOCK_BYTES = 512 * 1024;

  private Buffers() {}

  /** Copies the readable bytes of {@code more}. The result takes the place of {@code held}. */
  public static ByteBuf append(ByteBuf held, ByteBuf more) {
    int needed = held.writerIndex() + more.readableBytes();
    ByteBuf all = held;
    if (needed > Math.max(held.capacity(), BLOCK_BYTES)) {
      if (!(held instanceof CompositeByteBuf)) {
        all = held.alloc().compositeDirectBuffer(Integer.MAX_VALUE).addComponent(true, held);
      }
      all.capacity(
          Math.max(all.writerIndex() + more.readableBytes(), all.capacity() + BLOCK_BYTES));
    }
    return all.writeBytes(more, more.readerIndex(), more.readableBytes());
  }
}
