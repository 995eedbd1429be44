package dev.postern.engine.workaround;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.ssl.SslHandler;
import java.util.List;
import java.util.function.BooleanSupplier;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * Lets a response be finished after the client's close_notify. Netty's BoringSSL engine, and the
 * JDK's on TLS 1.2, write nothing more once they have read that alert, so it must wait unread. TLS
 * 1.3 hides a record's type: what waits is the last record received, if it is as small as an alert.
 */
public final class HalfCloseSslHandler extends SslHandler {
  private static final int HEADER_BYTES = 5;

  /** An alert with the longest IV, MAC and padding that common clients add. */
  private static final int MAX_ALERT_BYTES = HEADER_BYTES + 80;

  private final BooleanSupplier owesResponse;
  private @Nullable ChannelHandlerContext context;
  private boolean passesAll;

  // Where the last record with a whole header starts and ends, counted from the first unread byte.
  private int lastStart;
  private int lastEnd;

  public HalfCloseSslHandler(SSLEngine engine, BooleanSupplier owesResponse) {
    super(engine);
    this.owesResponse = owesResponse;
  }

  /** For a protocol that has no half-close. */
  public void passAll() {
    passesAll = true;
  }

  public boolean hasUnreadBytes() {
    return actualReadableBytes() > 0;
  }

  /** Reads the waiting record, unless a response is still owed. Not for use during a read. */
  public void readWaitingRecord() {
    ChannelHandlerContext ctx = context;
    if (ctx != null && !ctx.isRemoved() && hasUnreadBytes()) {
      try {
        channelRead(ctx, Unpooled.EMPTY_BUFFER);
      } catch (Exception e) {
        ctx.fireExceptionCaught(e);
      }
    }
  }

  @Override
  public void handlerAdded(ChannelHandlerContext ctx) throws Exception {
    context = ctx;
    super.handlerAdded(ctx);
  }

  @Override
  protected void decode(ChannelHandlerContext ctx, ByteBuf in, List<Object> out)
      throws SSLException {
    if (passesAll) {
      super.decode(ctx, in, out);
      return;
    }
    int count = bytesToRead(ctx, in);
    if (count == 0) {
      return;
    }
    int before = in.readableBytes();
    try {
      if (count == before) {
        super.decode(ctx, in, out);
      } else {
        ByteBuf part = in.slice(in.readerIndex(), count);
        try {
          super.decode(ctx, part, out);
        } finally {
          in.skipBytes(part.readerIndex());
        }
      }
    } finally {
      lastStart -= before - in.readableBytes();
      lastEnd -= before - in.readableBytes();
    }
  }

  private int bytesToRead(ChannelHandlerContext ctx, ByteBuf in) {
    int readable = in.readableBytes();
    while (lastEnd + HEADER_BYTES <= readable) {
      lastStart = lastEnd;
      lastEnd += HEADER_BYTES + in.getUnsignedShort(in.readerIndex() + lastStart + 3);
    }
    if (lastEnd < readable) {
      return lastEnd; // Part of a header follows.
    }
    if (lastStart < 0 || lastEnd - lastStart > MAX_ALERT_BYTES) {
      return readable;
    }
    if (lastStart > 0 || owesResponse.getAsBoolean()) {
      return lastStart; // The records before it may complete a request.
    }
    if (handshakeFuture().isSuccess()) {
      ctx.channel().flush(); // A finished response may not have been encrypted yet.
    }
    return readable;
  }
}
