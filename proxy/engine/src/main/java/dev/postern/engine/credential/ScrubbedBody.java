package dev.postern.engine.credential;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A body that is decoded and masked piece by piece, as the client has room, so that a small body
 * that inflates to gigabytes costs no more memory than any other.
 */
public final class ScrubbedBody {
  private static final int PIECE_BYTES = 32 * 1024;

  /** Usually enough for the bytes that the masker held back. The buffer can grow. */
  private static final int HELD_BYTES = EchoSearch.REACH;

  private final @Nullable BodyDecoder decoder;
  private final Messages messages;
  private final @Nullable CompressedCopy copy;
  private final @Nullable Slice slice;
  private @Nullable ByteBuf input;
  private boolean hasMore;

  /** With a {@code copy}, the client gets the compressed bytes; the text is only searched. */
  ScrubbedBody(
      @Nullable BodyDecoder decoder,
      Messages messages,
      @Nullable CompressedCopy copy,
      @Nullable Slice slice) {
    this.copy = copy;
    this.slice = slice;
    this.decoder = decoder;
    this.messages = messages;
  }

  public void add(ByteBuf data) {
    hasMore = true;
    if (slice != null) {
      slice.count(data.readableBytes());
    }
    ByteBuf earlier = input;
    if (earlier == null) {
      input = data;
      return;
    }
    input =
        data.alloc()
            .ioBuffer(earlier.readableBytes() + data.readableBytes())
            .writeBytes(earlier)
            .writeBytes(data);
    earlier.release();
    data.release();
  }

  /** Whether {@link #next} has work to do without more being added. */
  public boolean hasMore() {
    return hasMore;
  }

  /** What decoding takes beyond the fixed amount that any body may. */
  public int memoryBytes() {
    return (decoder == null ? 0 : decoder.memoryBytes()) + (copy == null ? 0 : copy.memoryBytes());
  }

  /** The next piece for the client, which may be empty. */
  public ByteBuf next() throws Refused {
    ByteBuf in = Objects.requireNonNull(input);
    if (decoder != null) {
      return sliced(decode(decoder, in));
    }
    hasMore = false;
    input = null;
    return sliced(masked(in));
  }

  /** The last piece. Call it once the body has ended and there is no more to do. */
  public ByteBuf last() throws Refused {
    if (slice != null) {
      slice.checkWhole();
      if (copy != null && !slice.reachesEnd()) {
        return Unpooled.EMPTY_BUFFER; // The held bytes lie past the client's range.
      }
    }
    if (decoder != null && !decoder.isComplete()) {
      throw new Refused(Reason.UPSTREAM_PROTOCOL, "The compressed response was cut short.");
    }
    ByteBuf out = ByteBufAllocator.DEFAULT.ioBuffer(0);
    try {
      messages.end(out);
      return sliced(copy == null ? out.retain() : copy.rest());
    } finally {
      out.release();
    }
  }

  /** Drops the held bytes, which may be the start of a secret. */
  public void close() {
    hasMore = false;
    if (input != null) {
      input.release();
      input = null;
    }
    if (decoder != null) {
      decoder.close();
    }
    if (copy != null) {
      copy.close();
    }
  }

  private ByteBuf decode(BodyDecoder from, ByteBuf in) throws Refused {
    ByteBuf decoded = in.alloc().heapBuffer(PIECE_BYTES, PIECE_BYTES);
    try {
      int start = in.readerIndex();
      hasMore = from.read(in, decoded);
      int text = decoded.readableBytes();
      ByteBuf piece = masked(decoded.retain());
      if (copy != null) {
        int passed = piece.readableBytes();
        piece.release();
        piece =
            copy.exchange(
                in.slice(start, in.readerIndex() - start), from.pendingBytes(), text, passed);
      }
      if (!hasMore && !in.isReadable()) {
        input = null;
        in.release();
      }
      return piece;
    } finally {
      decoded.release();
    }
  }

  private ByteBuf sliced(ByteBuf piece) {
    return slice == null ? piece : slice.of(piece);
  }

  private ByteBuf masked(ByteBuf plain) throws Refused {
    ByteBuf out = plain.alloc().ioBuffer(plain.readableBytes() + HELD_BYTES);
    try {
      messages.pass(plain, out);
      return out.retain();
    } finally {
      out.release();
      plain.release();
    }
  }
}
