package dev.postern.engine.upstream;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;

/** Ends a failed connection quietly. The close tells those who wait on it. */
final class CloseOnError extends ChannelInboundHandlerAdapter {
  @Override
  public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
    // From the far end of the pipeline, or HTTP/2 would wait for its streams first.
    ctx.pipeline().firstContext().close();
  }
}
