package dev.postern.engine.credential;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;

/** Undoes a body's {@code Content-Encoding}, no further than there is room for. */
public interface BodyDecoder {
  /** What a Brotli or zstd decoder usually takes besides its window. */
  int STATE_BYTES = 256 * 1024;

  /**
   * The next call must begin with the bytes that this one leaves in {@code in}.
   *
   * @return whether it stopped for want of room, and not of input
   */
  boolean read(ByteBuf in, ByteBuf out) throws Refused;

  /**
   * How many of the last bytes consumed may encode text that has not been written yet. {@link
   * CompressedCopy} must hold those back.
   */
  default int pendingBytes() {
    return 0;
  }

  /** The memory to charge to the client. A window counts only as far as it has been filled. */
  default int memoryBytes() {
    return 0;
  }

  /** Whether the body may end here. */
  boolean isComplete();

  void close();

  static Refused damaged() {
    return new Refused(Reason.UPSTREAM_PROTOCOL, "The response's compression is damaged.");
  }
}
