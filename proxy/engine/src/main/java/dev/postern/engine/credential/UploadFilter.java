package dev.postern.engine.credential;

import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;

/** Rewrites a request's body on its way to the origin, and keeps its length. */
public interface UploadFilter {
  /** Takes over the buffer, even if it refuses. Returns the bytes that can go now. */
  ByteBuf pass(ByteBuf data) throws Refused;

  /** The last bytes. */
  ByteBuf end() throws Refused;

  /** The memory that it holds, which is charged to the client. */
  int heldBytes();

  void close();
}
