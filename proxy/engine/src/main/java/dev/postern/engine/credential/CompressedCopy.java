package dev.postern.engine.credential;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import org.jspecify.annotations.Nullable;

/**
 * An origin's compressed bytes, for a client that gets the body undecoded. Each byte is held until
 * the text that it encodes has passed the masker.
 */
final class CompressedCopy {
  /** Three of zstd's largest blocks: one may wait for the text of the next two. */
  static final int MAX_HELD_BYTES = 3 * 128 * 1024;

  /** Looks at the compressed bytes themselves: a gzip header can hold any text. */
  private final Masker raw;

  private @Nullable ByteBuf held;
  private long decoded;
  private long cleared;

  // The first markedBytes of what is held may go once markedText bytes of text have been cleared.
  private int markedBytes;
  private long markedText;

  CompressedCopy(Masker raw) {
    this.raw = raw;
  }

  /**
   * Takes the bytes that the decoder has consumed, and returns those that may be sent.
   *
   * @param pending see {@link BodyDecoder#pendingBytes}
   * @param text how much text the decoder wrote meanwhile
   * @param passed how much text the masker let go meanwhile
   */
  ByteBuf exchange(ByteBuf read, int pending, int text, int passed) throws Refused {
    ByteBuf waiting = held == null ? read.alloc().ioBuffer(read.readableBytes()) : held;
    held = waiting.writeBytes(read);
    decoded += text;
    cleared += passed;

    int ready = 0;
    if (text > 0 && cleared >= markedText) {
      int finished = waiting.readableBytes() - pending;
      ready = cleared == decoded ? finished : markedBytes;
      markedBytes = finished - ready;
      markedText = decoded;
    }
    if (waiting.readableBytes() - ready > MAX_HELD_BYTES) {
      throw new Refused(Reason.UPSTREAM_PROTOCOL, "The response's compression holds no data.");
    }
    return take(ready);
  }

  /** The held bytes. Call only once all of the text has passed the masker. */
  ByteBuf rest() throws Refused {
    return take(held == null ? 0 : held.readableBytes());
  }

  int memoryBytes() {
    return held == null ? 0 : held.capacity();
  }

  void close() {
    if (held != null) {
      held.release();
      held = null;
    }
  }

  private ByteBuf take(int count) throws Refused {
    ByteBuf out = ByteBufAllocator.DEFAULT.ioBuffer(count);
    try {
      if (held != null && count > 0) {
        raw.pass(held, count, true, out);
        held.discardReadBytes();
      }
      return out.retain();
    } finally {
      out.release();
    }
  }
}
