package dev.postern.engine.server;

import dev.postern.core.net.Limits;
import dev.postern.engine.http.Http1Framing;
import dev.postern.engine.quota.HeaderMemoryBudget;
import dev.postern.engine.workaround.FoldedLines;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.DecoderResult;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.util.AsciiString;
import io.netty.util.ByteProcessor;
import io.netty.util.ReferenceCountUtil;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Reads one HTTP/1 request, and then holds whatever follows until it is told what that is: another
 * request, TLS, or WebSocket frames.
 */
final class RequestDecoder extends HttpRequestDecoder {
  private enum Mode {
    HEAD,
    BODY,
    HOLDING,
    RAW
  }

  private final FoldedLines folds = new FoldedLines();
  private final HeaderMemoryBudget room;
  private final Runnable onHeadBegun;
  private final Runnable onResumed;
  private @Nullable ChannelHandlerContext context;
  private Mode mode = Mode.HEAD;
  private boolean headBegun;
  private boolean folded;
  private int fields;
  private long lineBytes;
  private long charged;

  /**
   * @param onHeadBegun runs when a head has begun to arrive, but not all in one read
   * @param onResumed runs when a hold is over, and the held bytes have been read
   */
  RequestDecoder(Limits limits, HeaderMemoryBudget room, Runnable onHeadBegun, Runnable onResumed) {
    super(Http1Framing.decoderConfig(limits));
    this.room = room;
    this.onHeadBegun = onHeadBegun;
    this.onResumed = onResumed;
  }

  /** Whether the last request is whole, and nothing more is wanted yet. */
  boolean isHolding() {
    return mode == Mode.HOLDING;
  }

  int heldBytes() {
    return actualReadableBytes();
  }

  void readNextRequest() {
    resume(Mode.HEAD);
  }

  void passRawBytes() {
    resume(Mode.RAW);
  }

  @Override
  public void handlerAdded(ChannelHandlerContext ctx) {
    context = ctx;
  }

  @Override
  protected void decode(ChannelHandlerContext ctx, ByteBuf in, List<Object> out) throws Exception {
    switch (mode) {
      case HOLDING -> ctx.channel().config().setAutoRead(false);
      case RAW -> out.add(in.readRetainedSlice(in.readableBytes()));
      case HEAD -> decodeHead(ctx, in, out);
      case BODY -> decodeWithinRoom(ctx, in, out);
    }
    if (!out.isEmpty() && out.get(out.size() - 1) instanceof LastHttpContent) {
      mode = Mode.HOLDING;
      fields = 0;
      lineBytes = 0;
    }
  }

  /** Called for each header and trailer, so a head that never ends is counted too. */
  @Override
  protected AsciiString splitHeaderName(byte[] line, int start, int length) {
    if (++fields > Limits.MAX_FIELDS) {
      throw new TooLongHttpHeaderException("too many fields");
    }
    if (!folds.admitsField()) {
      throw FoldedLines.tooMany();
    }
    return super.splitHeaderName(line, start, length);
  }

  private void decodeHead(ChannelHandlerContext ctx, ByteBuf in, List<Object> out)
      throws Exception {
    if (!headBegun && !skipBlankLines(in)) {
      return;
    }
    int from = in.readerIndex();
    decodeWithinRoom(ctx, in, out);
    folded |= hasIndentedLine(in, from, in.readerIndex());
    if (!out.isEmpty() && out.get(0) instanceof HttpRequest request) {
      if (folded && request.decoderResult().isSuccess()) {
        request.setDecoderResult(DecoderResult.failure(new IllegalArgumentException("folded")));
      }
      mode = Mode.BODY;
      headBegun = false;
      folded = false;
    } else if (!headBegun) {
      headBegun = true;
      onHeadBegun.run();
    }
  }

  /** Charges the connection for the largest head, chunk line or trailers that it has brought. */
  private void decodeWithinRoom(ChannelHandlerContext ctx, ByteBuf in, List<Object> out)
      throws Exception {
    if (!folds.admitsInput(in)) {
      giveUp(ctx, in, out, FoldedLines.tooMany());
      return;
    }
    int before = in.readableBytes();
    super.decode(ctx, in, out);
    folds.passed(!out.isEmpty());
    int data =
        !out.isEmpty() && out.get(0) instanceof HttpContent part
            ? part.content().readableBytes()
            : 0;
    lineBytes += before - in.readableBytes() - data;
    int unfinishedLine = out.isEmpty() && in.readableBytes() == before ? before : 0;
    long cost =
        Http1Framing.LINE_COPIES * (lineBytes + unfinishedLine)
            + (long) fields * HeaderMemoryBudget.FIELD_BYTES;
    if (data > 0) {
      lineBytes = 0;
    }
    if (cost > charged) {
      boolean fits = room.add(cost - charged);
      charged = cost;
      if (!fits) {
        giveUp(ctx, in, out, HeaderMemoryBudget.exhausted());
      }
    }
  }

  /** Fails the request, and frees all that it took now: the connection lingers for a while. */
  private void giveUp(ChannelHandlerContext ctx, ByteBuf in, List<Object> out, Exception why)
      throws Exception {
    reset();
    super.decode(ctx, Unpooled.EMPTY_BUFFER, out); // Only this carries out the reset.
    out.forEach(ReferenceCountUtil::release);
    out.clear();
    in.skipBytes(in.readableBytes());
    HttpObject failed = mode == Mode.HEAD ? createInvalidMessage() : new DefaultLastHttpContent();
    failed.setDecoderResult(DecoderResult.failure(why));
    out.add(failed);
    ctx.pipeline().remove(this);
    room.add(-charged);
  }

  /** Some clients send an empty line after a body. Returns whether other bytes follow. */
  private static boolean skipBlankLines(ByteBuf in) {
    int first = in.forEachByte(ByteProcessor.FIND_NON_CRLF);
    in.readerIndex(first < 0 ? in.writerIndex() : first);
    return first >= 0;
  }

  /** Netty joins folded header lines, where other servers would read two headers. */
  private static boolean hasIndentedLine(ByteBuf in, int from, int to) {
    // The decoder takes whole lines, so what it took starts at the start of one.
    int line = from;
    while (line < to) {
      byte first = in.getByte(line);
      if (first == ' ' || first == '\t') {
        return true;
      }
      int end = in.indexOf(line, to, (byte) '\n');
      line = end < 0 ? to : end + 1;
    }
    return false;
  }

  @Override
  protected void decodeLast(ChannelHandlerContext ctx, ByteBuf in, List<Object> out) {
    // The close itself tells the connection all that it needs.
  }

  @Override
  public void channelReadComplete(ChannelHandlerContext ctx) throws Exception {
    if (mode == Mode.HOLDING) {
      ctx.fireChannelReadComplete(); // The superclass would ask for more, and hold it all.
    } else {
      super.channelReadComplete(ctx);
    }
  }

  @Override
  protected void handleTransferEncodingChunkedWithContentLength(HttpMessage message) {
    throw new IllegalArgumentException("two ways to frame the body");
  }

  private void resume(Mode next) {
    ChannelHandlerContext ctx = Objects.requireNonNull(context);
    if (actualReadableBytes() == 0) {
      mode = next;
      ctx.channel().config().setAutoRead(true);
      onResumed.run();
      return;
    }
    // Later, so that a long pipeline of refused requests is a loop and not a recursion.
    ctx.executor()
        .execute(
            () -> {
              mode = next;
              if (!ctx.isRemoved() && ctx.channel().isActive()) {
                ctx.channel().config().setAutoRead(true);
                readHeldBytes(ctx);
                onResumed.run();
              }
            });
  }

  private void readHeldBytes(ChannelHandlerContext ctx) {
    try {
      channelRead(ctx, Unpooled.EMPTY_BUFFER);
      discardSomeReadBytes();
    } catch (Exception e) {
      ctx.fireExceptionCaught(e);
    }
  }
}
