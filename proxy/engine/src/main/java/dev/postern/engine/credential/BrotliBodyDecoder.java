package dev.postern.engine.credential;

import com.aayushatharva.brotli4j.Brotli4jLoader;
import com.aayushatharva.brotli4j.decoder.DecoderJNI;
import com.aayushatharva.brotli4j.decoder.DecoderJNI.Status;
import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Decodes Brotli (RFC 7932). The library may fill its whole window, up to 16 MiB, from a few bytes.
 * Netty's wrapper would hide how much it has filled.
 */
final class BrotliBodyDecoder implements BodyDecoder {
  private static final int STEP_BYTES = 8 * 1024;
  private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

  static {
    Brotli4jLoader.ensureAvailability();
  }

  private DecoderJNI.@Nullable Wrapper decoder;

  /** A view of the native window, valid only until the next call of the decoder. */
  private ByteBuffer text = NOTHING;

  private int windowBytes;
  private long decoded;
  private int pending;

  /** Whether the decoder has run since its text was taken. A full window stops it early. */
  private boolean settled = true;

  @Override
  public boolean read(ByteBuf in, ByteBuf out) throws Refused {
    if (decoder == null && !in.isReadable()) {
      return false;
    }
    DecoderJNI.Wrapper brotli = decoder == null ? open(in.getByte(in.readerIndex())) : decoder;
    while (out.isWritable()) {
      Status status = brotli.getStatus();
      if (status == Status.ERROR) {
        throw BodyDecoder.damaged();
      } else if (text.hasRemaining()) {
        int count = Math.min(text.remaining(), out.writableBytes());
        out.writeBytes(text.slice(text.position(), count));
        text.position(text.position() + count);
      } else if (status == Status.NEEDS_MORE_OUTPUT || brotli.hasOutput()) {
        text = brotli.pull();
        decoded += text.remaining();
        settled = false;
      } else if (status == Status.OK || (status == Status.NEEDS_MORE_INPUT && !settled)) {
        brotli.push(0);
        settled = true;
      } else if (!in.isReadable()) {
        pending = 0;
        return false;
      } else if (status == Status.DONE) {
        throw BodyDecoder.damaged();
      } else {
        pending = Math.min(in.readableBytes(), STEP_BYTES);
        in.readBytes(brotli.getInputBuffer().clear().limit(pending));
        brotli.push(pending);
      }
    }
    return true;
  }

  @Override
  public int pendingBytes() {
    return pending;
  }

  @Override
  public int memoryBytes() {
    return decoder == null ? 0 : STATE_BYTES + (int) Math.min(decoded, windowBytes);
  }

  @Override
  public boolean isComplete() {
    return decoder == null || decoder.getStatus() == Status.DONE;
  }

  @Override
  public void close() {
    text = NOTHING;
    if (decoder != null) {
      decoder.destroy();
      decoder = null;
    }
  }

  private DecoderJNI.Wrapper open(byte first) {
    // RFC 7932, 9.1. The rare sizes under 128 KiB are rounded up.
    windowBytes = 1 << ((first & 1) == 0 ? 16 : 17 + ((first >> 1) & 7));
    try {
      decoder = new DecoderJNI.Wrapper(STEP_BYTES);
      return decoder;
    } catch (IOException outOfMemory) {
      throw new UncheckedIOException(outOfMemory);
    }
  }
}
