package dev.postern.engine.workaround;

import io.netty.buffer.ByteBuf;

/**
 * Turns the blanks around a chunk's size into leading zeros, before Netty's decoder reads the line.
 * The line keeps its length, and the decoder still judges all of it.
 */
public final class PaddedChunkSizes {
  private static final int CRLF_BYTES = 2;

  /** How much the decoder has to take before the next size line. Negative if none is to come. */
  private long untilSizeLine = -1;

  /** Call when the decoder has put out the head of a chunked body. */
  public void beginBody() {
    untilSizeLine = 0;
  }

  /** Call before each pass of the decoder, which always stops before a size line. */
  public void unpad(ByteBuf in) {
    if (untilSizeLine != 0) {
      return;
    }
    int start = in.readerIndex();
    int lineFeed = in.indexOf(start, in.writerIndex(), (byte) '\n');
    if (lineFeed < 0) {
      return;
    }
    int first = skipBlanks(in, start);
    int end = first;
    long size = 0;
    for (int digit; size <= Integer.MAX_VALUE && (digit = hexAt(in, end)) >= 0; end++) {
      size = 16 * size + digit;
    }
    int rest = skipBlanks(in, end);
    boolean padded = first > start || rest > end;
    if (padded && end > first && (in.getByte(rest) == '\r' || in.getByte(rest) == ';')) {
      for (int to = rest - 1, from = end - 1; to >= start; to--, from--) {
        in.setByte(to, from >= first ? in.getByte(from) : '0');
      }
    }
    untilSizeLine = size == 0 ? -1 : lineFeed + 1L - start + size + CRLF_BYTES;
  }

  /** Call after each pass, with the number of bytes that the decoder took. */
  public void passed(int bytes) {
    if (untilSizeLine > 0) {
      untilSizeLine -= bytes;
    }
  }

  private static int skipBlanks(ByteBuf in, int from) {
    int at = from;
    while (in.getByte(at) == ' ' || in.getByte(at) == '\t') {
      at++;
    }
    return at;
  }

  private static int hexAt(ByteBuf in, int at) {
    return Character.digit(in.getUnsignedByte(at), 16);
  }
}
