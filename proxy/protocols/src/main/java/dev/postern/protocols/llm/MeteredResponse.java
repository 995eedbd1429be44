package dev.postern.protocols.llm;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.BodyFilter;
import dev.postern.engine.http.ResponseHead;
import dev.postern.protocols.message.MessageReader;
import dev.postern.protocols.message.WebSocketReader;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;

/** Reads a copy of each message of a response. It holds nothing back, and changes nothing. */
final class MeteredResponse implements BodyFilter {
  /** A larger message passes unread, and its call is estimated. */
  private static final int MAX_BYTES = 16 << 20;

  private final MessageReader messages;
  private final Meter meter;

  MeteredResponse(ResponseHead head, Meter meter) {
    this.messages = MessageReader.of(head, MAX_BYTES);
    this.meter = meter;
  }

  /** Whether this is a WebSocket into which a message can be put now. */
  boolean isBetweenFrames() {
    return messages instanceof WebSocketReader frames && frames.isBetweenMessages();
  }

  @Override
  public ByteBuf pass(ByteBuf data) throws Refused {
    try {
      for (ByteBuf unread = data.duplicate(); messages.read(unread); ) {
        meterMessage();
      }
      return data.retain();
    } finally {
      data.release();
    }
  }

  @Override
  public ByteBuf end() {
    meterMessage();
    return Unpooled.EMPTY_BUFFER;
  }

  @Override
  public int heldBytes() {
    return messages.heldBytes();
  }

  @Override
  public void close() {
    meterMessage();
  }

  private void meterMessage() {
    boolean isControl = messages instanceof WebSocketReader frames && frames.isControl();
    ByteBuf message = messages.take();
    try {
      if (isControl || message.forEachByte(next -> next >= 0 && next <= ' ') < 0) {
        return;
      }
      if (messages instanceof WebSocketReader) {
        meter.seeOneOfMany(Usage.in(message));
      } else {
        meter.see(Usage.in(message));
      }
    } finally {
      message.release();
    }
  }
}
