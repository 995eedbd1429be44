package dev.postern.engine.http;

import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;

/**
 * Sees a body on its way, in either direction. It may hold bytes back. A declared length stays
 * true.
 */
public interface BodyFilter {
  /** Takes over the buffer, even if it refuses. Returns the bytes that can go now. */
  ByteBuf pass(ByteBuf data) throws Refused;

  /** The last bytes. */
  default ByteBuf end() throws Refused {
    return Unpooled.EMPTY_BUFFER;
  }

  /** The memory that it holds, which is charged to the client. */
  int heldBytes();

  /** Called once, when the request is over. */
  void close();
}
