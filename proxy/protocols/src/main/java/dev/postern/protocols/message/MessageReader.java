package dev.postern.protocols.message;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.Buffers;
import dev.postern.engine.http.ResponseHead;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.HttpHeaderNames;
import java.util.Locale;

/** Copies a body's messages out of it, one at a time. As it is, the whole body is one message. */
public class MessageReader {
  private final int maxBytes;
  private ByteBuf message = Unpooled.EMPTY_BUFFER;
  private boolean tooLarge;

  public MessageReader(int maxBytes) {
    this.maxBytes = maxBytes;
  }

  public static MessageReader of(ResponseHead head, int maxBytes) {
    if (head.switchesProtocol()) {
      return new WebSocketReader(maxBytes);
    }
    String type = head.headers().get(HttpHeaderNames.CONTENT_TYPE, "");
    return type.toLowerCase(Locale.ROOT).contains("text/event-stream")
        ? new EventReader(maxBytes)
        : new MessageReader(maxBytes);
  }

  /** Reads no further than the end of a message, and says whether it got there. */
  public boolean read(ByteBuf in) throws Refused {
    append(in.readSlice(in.readableBytes()));
    return false;
  }

  /** The message so far, for the caller to release. One that was too large is empty. */
  public ByteBuf take() {
    ByteBuf taken = message;
    message = Unpooled.EMPTY_BUFFER;
    tooLarge = false;
    return taken;
  }

  public final boolean isTooLarge() {
    return tooLarge;
  }

  public final int heldBytes() {
    return message.capacity();
  }

  public final void close() {
    message.release();
    message = Unpooled.EMPTY_BUFFER;
  }

  final void append(ByteBuf more) {
    tooLarge |= more.readableBytes() > maxBytes - message.readableBytes();
    if (tooLarge) {
      close();
    } else if (more.isReadable()) {
      ByteBuf held =
          message.isReadable() ? message : ByteBufAllocator.DEFAULT.ioBuffer(more.readableBytes());
      message = Buffers.append(held, more);
    }
  }
}
