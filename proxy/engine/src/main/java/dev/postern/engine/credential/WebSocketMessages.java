package dev.postern.engine.credential;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.FrameHeader;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.ArrayDeque;
import java.util.Queue;

/**
 * A server's WebSocket frames. The payloads of a message are masked as one text, and each header
 * and control frame goes back to its place in it, so the client gets the very same frames.
 */
final class WebSocketMessages implements Messages {
  private static final int MAX_CONTROL_BYTES = 125;

  /** Frames that carry no data can pile up behind a byte that is held back. */
  private static final int MAX_IDLE_FRAMES = 1024;

  /** Bytes that stand before the payload byte at {@code offset}. */
  private record Insert(long offset, ByteBuf bytes) {}

  private final Masker data;
  private final Masker control;
  private final int maxInserts;
  private final FrameHeader header = new FrameHeader();
  private final Queue<Insert> inserts = new ArrayDeque<>();
  private final ByteBuf controlPayload = Unpooled.buffer(0);
  private long left;
  private long payloadRead;
  private long payloadWritten;

  WebSocketMessages(EchoSearch search, Runnable onEcho) {
    data = new Masker(search, onEcho, true);
    control = new Masker(search, onEcho, true);
    maxInserts = search.reach() + MAX_IDLE_FRAMES;
  }

  @Override
  public void pass(ByteBuf in, ByteBuf out) throws Refused {
    ByteBuf released = in.alloc().heapBuffer(in.readableBytes());
    try {
      while (in.isReadable()) {
        if (!header.isWhole()) {
          if (!header.readFrom(in)) {
            return;
          }
          beginFrame();
        }
        readPayload(in, released);
        interleave(released, out);
      }
    } finally {
      released.release();
    }
  }

  /** What is still held belongs to a message that was cut short. */
  @Override
  public void end(ByteBuf out) {}

  private void beginFrame() throws Refused {
    left = header.payloadLength();
    if (header.usesExtension()
        || header.isMasked()
        || left < 0
        || (header.isControl() && left > MAX_CONTROL_BYTES)
        || inserts.size() > maxInserts) {
      throw new Refused(
          Reason.UPSTREAM_PROTOCOL,
          "The server sent WebSocket frames that cannot be checked for the credential.");
    }
    insert(header.bytes());
  }

  private void readPayload(ByteBuf in, ByteBuf released) throws Refused {
    int count = (int) Math.min(left, in.readableBytes());
    left -= count;
    if (header.isControl()) {
      control.pass(in, count, left == 0, controlPayload);
      if (left == 0) {
        insert(ByteBufUtil.getBytes(controlPayload));
        controlPayload.clear();
      }
    } else {
      payloadRead += count;
      data.pass(in, count, left == 0 && header.isFinal(), released);
    }
    if (left == 0) {
      header.clear();
    }
  }

  private void insert(byte[] bytes) {
    inserts.add(new Insert(payloadRead, Unpooled.wrappedBuffer(bytes)));
  }

  private void interleave(ByteBuf released, ByteBuf out) {
    long end = payloadWritten + released.readableBytes();
    for (Insert next; (next = inserts.peek()) != null && next.offset() <= end; inserts.remove()) {
      out.writeBytes(released, (int) (next.offset() - payloadWritten)).writeBytes(next.bytes());
      payloadWritten = next.offset();
    }
    out.writeBytes(released);
    released.clear();
    payloadWritten = end;
  }
}
