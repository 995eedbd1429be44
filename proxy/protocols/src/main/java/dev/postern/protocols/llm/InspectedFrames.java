package dev.postern.protocols.llm;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.BodyFilter;
import dev.postern.protocols.message.Bodies;
import dev.postern.protocols.message.JsonCursor;
import dev.postern.protocols.message.WebSocketReader;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;

/** Holds each message of a WebSocket's client until it has been read. It then goes as one frame. */
final class InspectedFrames implements BodyFilter {
  interface Check {
    void accept(ByteBuf message) throws Refused;
  }

  private final WebSocketReader frames = new WebSocketReader(Bodies.MAX_BYTES);
  private final Check check;

  InspectedFrames(Check check) {
    this.check = check;
  }

  @Override
  public ByteBuf pass(ByteBuf data) throws Refused {
    CompositeByteBuf out = data.alloc().compositeBuffer(Integer.MAX_VALUE);
    try {
      while (frames.read(data) && !frames.isTooLarge()) {
        int opcode = frames.opcode();
        boolean isControl = frames.isControl();
        ByteBuf message = frames.take();
        out.addComponent(true, WebSocketReader.header(opcode, message.readableBytes(), true));
        out.addComponent(true, message);
        if (!isControl) {
          if (opcode != WebSocketReader.TEXT) {
            throw Bodies.unreadable("a WebSocket message is not text");
          }
          JsonCursor.requireUtf8(message);
          check.accept(message);
        }
      }
      if (frames.isTooLarge()) {
        throw Bodies.tooLarge();
      }
      return out.retain();
    } finally {
      out.release();
      data.release();
    }
  }

  @Override
  public int heldBytes() {
    return frames.heldBytes();
  }

  @Override
  public void close() {
    frames.close();
  }
}
