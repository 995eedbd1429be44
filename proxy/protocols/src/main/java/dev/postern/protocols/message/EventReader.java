package dev.postern.protocols.message;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.util.ByteProcessor;

/**
 * Reads server-sent events. A message has a byte for each byte that was read: the event's data as
 * it is, and spaces for all else. So it parses as the data does, and its offsets are the stream's.
 * A line that comes before an event's data is a message of its own.
 */
final class EventReader extends MessageReader {
  private static final String DATA = "data:";
  private static final ByteBuf SPACES = constant(" ".repeat(256));
  private static final ByteBuf LINE_BREAK = constant("\n");

  /** How much of the line has matched {@link #DATA}; -1 on a line of another field. */
  private int matched;

  private boolean hasData;
  private boolean afterCarriageReturn;

  EventReader(int maxBytes) {
    super(maxBytes);
  }

  @Override
  public boolean read(ByteBuf in) {
    while (in.isReadable()) {
      byte next = in.getByte(in.readerIndex());
      if (next == '\r' || next == '\n') {
        if (endLine(in.readByte())) {
          return true;
        }
        continue;
      }
      afterCarriageReturn = false;
      if (matched >= 0 && matched < DATA.length()) {
        matched = in.readByte() == DATA.charAt(matched) ? matched + 1 : -1;
        hasData |= matched == DATA.length();
        blank(1);
      } else {
        int end = in.forEachByte(ByteProcessor.FIND_CRLF);
        ByteBuf rest = in.readSlice(end < 0 ? in.readableBytes() : end - in.readerIndex());
        if (matched < 0) {
          blank(rest.readableBytes());
        } else {
          append(rest);
        }
      }
    }
    return false;
  }

  private boolean endLine(byte last) {
    boolean endsEvent = matched == 0 && !(afterCarriageReturn && last == '\n');
    afterCarriageReturn = last == '\r';
    matched = 0;
    hasData &= !endsEvent;
    append(LINE_BREAK);
    return !hasData;
  }

  private void blank(int count) {
    for (int left = count; left > 0; left -= SPACES.capacity()) {
      append(SPACES.slice(0, Math.min(left, SPACES.capacity())));
    }
  }

  private static ByteBuf constant(String text) {
    return Unpooled.wrappedBuffer(text.getBytes(US_ASCII));
  }
}
