package dev.postern.engine.credential;

import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.compression.DecompressionException;
import io.netty.handler.codec.compression.Decompressor;
import io.netty.handler.codec.compression.JdkZlibDecompressor;
import io.netty.handler.codec.compression.ZlibWrapper;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Inflates a gzip or deflate body, no further than there is room for. Each gzip member gets its own
 * Netty decompressor, because one that reads several members refuses padding after the last.
 */
final class BodyInflater implements BodyDecoder {
  /** The most that Netty is given, or gives back, in one step. */
  private static final int STEP_BYTES = 8 * 1024;

  private final boolean gzip;
  private @Nullable Decompressor member;
  private boolean anyMemberEnded;

  /** A copy of the input's first bytes. Its reader index shows where in them a member ends. */
  private ByteBuf offered = Unpooled.EMPTY_BUFFER;

  /**
   * Netty holds part of a header or trailer, and merges further input into a buffer of its own. It
   * then gets single bytes, so that none past the member's end disappears into that buffer.
   */
  private boolean midField;

  BodyInflater(boolean gzip) {
    this.gzip = gzip;
  }

  /** Consumes a byte of {@code in} only once all of its text has been written. */
  @Override
  public boolean read(ByteBuf in, ByteBuf out) throws Refused {
    try {
      while (member != null || beginMember(in)) {
        Decompressor current = Objects.requireNonNull(member);
        switch (current.status()) {
          case NEED_INPUT -> {
            if (!offer(current, in)) {
              return false;
            }
          }
          case NEED_OUTPUT -> {
            if (out.writableBytes() < STEP_BYTES) {
              return true;
            }
            midField = false;
            ByteBuf text = current.takeOutput();
            out.writeBytes(text);
            text.release();
          }
          case COMPLETE -> {
            in.skipBytes(offered.readerIndex());
            anyMemberEnded = true;
            close();
          }
        }
      }
      return false;
    } catch (DecompressionException e) {
      throw BodyDecoder.damaged();
    }
  }

  @Override
  public boolean isComplete() {
    return member == null;
  }

  @Override
  public void close() {
    if (member != null) {
      member.close();
      member = null;
    }
    offered = Unpooled.EMPTY_BUFFER;
    midField = false;
  }

  private boolean beginMember(ByteBuf in) throws Refused {
    while (gzip && anyMemberEnded && in.isReadable() && in.getByte(in.readerIndex()) == 0) {
      in.skipBytes(1); // Tape archives pad the last block.
    }
    if (!in.isReadable()) {
      return false;
    }
    if (anyMemberEnded && !gzip) {
      throw BodyDecoder.damaged();
    }
    member =
        JdkZlibDecompressor.builder()
            .wrapper(gzip ? ZlibWrapper.GZIP : deflateWrapper(in))
            .maxAllocation(STEP_BYTES)
            .build(in.alloc());
    return true;
  }

  private boolean offer(Decompressor to, ByteBuf in) {
    midField |= offered.isReadable();
    in.skipBytes(offered.writerIndex());
    int count = Math.min(in.readableBytes(), midField ? 1 : STEP_BYTES);
    offered = Unpooled.wrappedBuffer(ByteBufUtil.getBytes(in, in.readerIndex(), count));
    to.addInput(offered);
    return count > 0;
  }

  /**
   * "deflate" means zlib's wrapping, but some servers leave it off. Netty's own guess knows only a
   * 32 KiB window. Raw data starts like zlib's only if a stored block's padding bits are not zero.
   */
  private static ZlibWrapper deflateWrapper(ByteBuf in) {
    return (in.getByte(in.readerIndex()) & 0x8f) == 0x08 ? ZlibWrapper.ZLIB : ZlibWrapper.NONE;
  }
}
