package dev.postern.protocols.message;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.FrameHeader;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;

/**
 * Reads WebSocket frames (RFC 6455). A control frame is a message, even within another's frames.
 */
public final class WebSocketReader extends MessageReader {
  public static final int TEXT = 1;
  public static final int CLOSE = 8;

  private static final int CONTINUATION = 0;
  private static final int MAX_CONTROL_BYTES = 125;

  private final FrameHeader header = new FrameHeader();
  private ByteBuf control = Unpooled.EMPTY_BUFFER;
  private long position;

  /** Of the data message that is under way, or {@link #CONTINUATION} between messages. */
  private int openOpcode;

  private int lastOpcode;
  private boolean inFrame;

  public WebSocketReader(int maxBytes) {
    super(maxBytes);
  }

  /** The header of a message in one frame. A client's has a mask, of zeros. */
  public static ByteBuf header(int opcode, int length, boolean fromClient) {
    ByteBuf header = Unpooled.buffer(14).writeByte(0x80 | opcode);
    int mask = fromClient ? 0x80 : 0;
    if (length <= MAX_CONTROL_BYTES) {
      header.writeByte(mask | length);
    } else if (length <= 0xffff) {
      header.writeByte(mask | 126).writeShort(length);
    } else {
      header.writeByte(mask | 127).writeLong(length);
    }
    return fromClient ? header.writeInt(0) : header;
  }

  @Override
  public boolean read(ByteBuf in) throws Refused {
    while (in.isReadable()) {
      inFrame = true;
      if (!header.isWhole()) {
        if (!header.readFrom(in)) {
          return false;
        }
        beginFrame();
      }
      readPayload(in);
      if (position == header.payloadLength() && endFrame()) {
        return true;
      }
    }
    return false;
  }

  @Override
  public ByteBuf take() {
    ByteBuf taken = isControl() ? control : super.take();
    lastOpcode = CONTINUATION;
    return taken;
  }

  /** Of the message that has just ended. */
  public int opcode() {
    return lastOpcode;
  }

  public boolean isControl() {
    return lastOpcode >= CLOSE;
  }

  public boolean isBetweenMessages() {
    return !inFrame && openOpcode == CONTINUATION;
  }

  private void beginFrame() throws Refused {
    boolean wellPlaced =
        header.isControl()
            ? header.isFinal() && header.payloadLength() <= MAX_CONTROL_BYTES
            : (header.opcode() == CONTINUATION) != (openOpcode == CONTINUATION);
    if (header.usesExtension() || header.payloadLength() < 0 || !wellPlaced) {
      throw Bodies.unreadable("a WebSocket frame is malformed or compressed");
    }
    position = 0;
    if (header.isControl()) {
      control = Unpooled.wrappedBuffer(new byte[(int) header.payloadLength()]).clear();
    } else if (openOpcode == CONTINUATION) {
      openOpcode = header.opcode();
    }
  }

  private void readPayload(ByteBuf in) {
    byte[] bytes = new byte[(int) Math.min(header.payloadLength() - position, in.readableBytes())];
    in.readBytes(bytes);
    for (int i = 0; header.isMasked() && i < bytes.length; i++) {
      bytes[i] ^= header.maskAt(position + i);
    }
    position += bytes.length;
    if (header.isControl()) {
      control.writeBytes(bytes);
    } else {
      append(Unpooled.wrappedBuffer(bytes));
    }
  }

  private boolean endFrame() {
    boolean last = header.isFinal();
    if (header.isControl()) {
      lastOpcode = header.opcode();
    } else if (last) {
      lastOpcode = openOpcode;
      openOpcode = CONTINUATION;
    }
    header.clear();
    inFrame = false;
    return last;
  }
}
