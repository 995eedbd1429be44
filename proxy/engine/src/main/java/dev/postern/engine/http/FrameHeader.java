package dev.postern.engine.http;

import io.netty.buffer.ByteBuf;
import java.util.Arrays;

/** The header of a WebSocket frame (RFC 6455, section 5.2), read as its bytes arrive. */
public final class FrameHeader {
  private final byte[] bytes = new byte[14];
  private int read;

  /** Takes bytes until the header is whole, and says whether it is. */
  public boolean readFrom(ByteBuf in) {
    while (!isWhole() && in.isReadable()) {
      bytes[read++] = in.readByte();
    }
    return isWhole();
  }

  public boolean isWhole() {
    return read >= 2 && read == 2 + lengthBytes() + (isMasked() ? 4 : 0);
  }

  /** Makes ready for the next frame. */
  public void clear() {
    read = 0;
  }

  public byte[] bytes() {
    return Arrays.copyOf(bytes, read);
  }

  public boolean isFinal() {
    return (bytes[0] & 0x80) != 0;
  }

  public boolean usesExtension() {
    return (bytes[0] & 0x70) != 0;
  }

  public boolean isControl() {
    return (bytes[0] & 0x08) != 0;
  }

  public boolean isMasked() {
    return (bytes[1] & 0x80) != 0;
  }

  public int opcode() {
    return bytes[0] & 0x0f;
  }

  /** The byte that masks the payload's byte at this place. */
  public byte maskAt(long index) {
    return isMasked() ? bytes[read - 4 + (int) (index & 3)] : 0;
  }

  /** Negative only in a malformed frame. */
  public long payloadLength() {
    long length = lengthBytes() == 0 ? bytes[1] & 0x7f : 0;
    for (int i = 0; i < lengthBytes(); i++) {
      length = (length << Byte.SIZE) | (bytes[2 + i] & 0xff);
    }
    return length;
  }

  private int lengthBytes() {
    return switch (bytes[1] & 0x7f) {
      case 126 -> 2;
      case 127 -> 8;
      default -> 0;
    };
  }
}
