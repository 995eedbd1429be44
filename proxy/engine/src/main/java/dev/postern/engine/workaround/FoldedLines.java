package dev.postern.engine.workaround;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;

/**
 * Counts the lines that continue a header or a trailer, before Netty's decoder reads them. The
 * decoder copies the whole value for each such line, and has no hook to limit that.
 */
public final class FoldedLines {
  private static final int MAX_LINES = 32;

  private ByteBuf input = Unpooled.EMPTY_BUFFER;
  private boolean inFields;
  private int lines;

  /** Call before each pass of the decoder. Returns false if the decoder must not run. */
  public boolean admitsInput(ByteBuf in) {
    input = in;
    return !inFields || admitsNextLines();
  }

  /**
   * Call when the decoder has read a field's first line. Returns false if the decoder must stop.
   */
  public boolean admitsField() {
    inFields = true;
    return admitsNextLines();
  }

  /** Call after each pass. Whatever the decoder puts out ends the head or the trailers. */
  public void passed(boolean putOut) {
    input = Unpooled.EMPTY_BUFFER;
    if (putOut) {
      inFields = false;
      lines = 0;
    }
  }

  /** The decoder takes all the whole lines that are there, so none is counted twice. */
  private boolean admitsNextLines() {
    int at = input.readerIndex();
    while (lines <= MAX_LINES && at < input.writerIndex() && isBlank(input.getByte(at))) {
      at = input.indexOf(at, input.writerIndex(), (byte) '\n') + 1;
      if (at == 0) {
        break;
      }
      lines++;
    }
    return lines <= MAX_LINES;
  }

  /** What to fail the message with. */
  public static RuntimeException tooMany() {
    return new IllegalArgumentException("too many folded lines");
  }

  private static boolean isBlank(byte first) {
    return first == ' ' || first == '\t';
  }
}
