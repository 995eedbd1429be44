package dev.postern.engine.server;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.util.List;

/** Keeps all that a client sends, for the next handler, and stops reading once told to wait. */
class EarlyDataBuffer extends ByteToMessageDecoder {
  protected final Connection connection;

  EarlyDataBuffer(Connection connection) {
    this.connection = connection;
  }

  /** Looks without taking. Returns whether more is needed. */
  protected boolean wantsMore(ByteBuf soFar) {
    return false;
  }

  @Override
  protected final void decode(ChannelHandlerContext ctx, ByteBuf in, List<Object> out) {
    ctx.channel().config().setAutoRead(false);
    if (wantsMore(in)) {
      ctx.channel().config().setAutoRead(true);
    }
  }

  /** Call once the request is whole: a client that then half-closes still gets its tunnel. */
  final void outlastInput() {
    InputEnd inputEnd = connection.inputEnd();
    inputEnd.onReached(() -> inputEnd.keepUnread(actualReadableBytes()));
  }

  @Override
  protected final void decodeLast(ChannelHandlerContext ctx, ByteBuf in, List<Object> out) {}

  @Override
  public final void channelReadComplete(ChannelHandlerContext ctx) {
    ctx.fireChannelReadComplete(); // The superclass would ask for more.
  }

  @Override
  public final void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
    connection.failed(cause);
  }
}
