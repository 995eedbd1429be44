package dev.postern.engine.credential;

import com.github.luben.zstd.ZstdDecompressCtx;
import com.github.luben.zstd.ZstdException;
import com.github.luben.zstd.util.Native;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Decodes zstd (RFC 8878). A block gives no text until all of it has come, so input and output take
 * turns: with no room for output, the library stops reading at the end of a block.
 */
final class ZstdBodyDecoder implements BodyDecoder {
  private static final int MAGIC = 0xfd2fb528;
  private static final int SKIPPABLE_MAGIC = 0x184d2a50;
  private static final int SINGLE_SEGMENT = 0x20;

  /** Up to the window's size. No frame is shorter. */
  private static final int HEADER_BYTES = 6;

  /** The library's own limit, and so that of most clients. */
  private static final int MAX_WINDOW_BYTES = 128 * 1024 * 1024;

  static {
    Native.load();
  }

  private final ByteBuffer nothing = ByteBuffer.allocate(0);
  private @Nullable ZstdDecompressCtx decoder;
  private boolean inFrame;
  private boolean inHeader;
  private boolean mayHaveText;
  private boolean blockGaveText;
  private long windowBytes;
  private long decoded;
  private long pending;

  /** The most of a window that any one frame has used. */
  private long filled;

  @Override
  public boolean read(ByteBuf in, ByteBuf out) throws Refused {
    try {
      while (out.isWritable()) {
        if (mayHaveText) {
          takeText(out);
        } else if (in.isReadable() && (inFrame || beginFrame(in))) {
          giveInput(in);
        } else {
          return false;
        }
      }
      return true;
    } catch (ZstdException e) {
      throw BodyDecoder.damaged();
    }
  }

  @Override
  public int pendingBytes() {
    return (int) Math.min(pending, Integer.MAX_VALUE);
  }

  @Override
  public int memoryBytes() {
    return decoder == null ? 0 : STATE_BYTES + (int) filled;
  }

  @Override
  public boolean isComplete() {
    return !inFrame && !inHeader;
  }

  @Override
  public void close() {
    if (decoder != null) {
      decoder.close();
      decoder = null;
    }
  }

  /** Keeps the library's decoders for formats before 1.0 out of reach. */
  private boolean beginFrame(ByteBuf in) throws Refused {
    inHeader = in.readableBytes() < HEADER_BYTES;
    if (inHeader) {
      return false;
    }
    int at = in.readerIndex();
    if (in.getIntLE(at) == MAGIC) {
      int size = in.getUnsignedByte(at + 5);
      long window =
          (in.getByte(at + 4) & SINGLE_SEGMENT) != 0
              ? MAX_WINDOW_BYTES
              : (8L + (size & 7)) << (7 + (size >> 3));
      if (window > MAX_WINDOW_BYTES) {
        throw new Refused(
            Reason.UPSTREAM_PROTOCOL,
            "The response's zstd window is over 128 MiB, so it cannot be checked for the"
                + " credential.");
      }
      windowBytes = window;
      decoded = 0;
    } else if ((in.getIntLE(at) & ~0xf) != SKIPPABLE_MAGIC) {
      throw BodyDecoder.damaged();
    }
    return true;
  }

  private void giveInput(ByteBuf in) {
    ByteBuffer input = in.nioBuffer().slice();
    step(nothing, input);
    in.skipBytes(input.position());
    pending = inFrame ? pending + input.position() : 0;
    mayHaveText = inFrame;
    blockGaveText = false;
  }

  private void takeText(ByteBuf out) {
    ByteBuffer room = out.nioBuffer(out.writerIndex(), out.writableBytes()).slice();
    step(room, nothing);
    out.writerIndex(out.writerIndex() + room.position());
    decoded += room.position();
    filled = Math.max(filled, Math.min(decoded, windowBytes));
    blockGaveText |= room.position() > 0;
    mayHaveText = inFrame && !room.hasRemaining();
    if (blockGaveText && !mayHaveText) {
      pending = 0;
    }
  }

  private void step(ByteBuffer room, ByteBuffer input) {
    if (decoder == null) {
      decoder = new ZstdDecompressCtx();
    }
    inFrame = !decoder.decompressByteBufferStream(room, input);
  }
}
