package dev.postern.engine.http;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.ssl.SslCloseCompletionEvent;
import io.netty.handler.ssl.SslHandler;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One side of a tunnel: bytes as they come, each direction ending by itself. */
public final class RawLeg extends ChannelInboundHandlerAdapter implements Leg {
  private static final long LAST_BYTES_SECONDS = 30;

  private final Channel channel;
  private final Outbox outbox;
  private @Nullable Listener listener;
  private boolean receivedEnd;

  public RawLeg(Channel channel) {
    this.channel = channel;
    this.outbox = new Outbox(channel);
  }

  public void listen(Listener newListener) {
    listener = newListener;
    channel.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
    channel.pipeline().addLast(this);
  }

  /** Sends what was written, and closes. */
  public void close() {
    listener = null;
    Future<?> deadline =
        channel.eventLoop().schedule(() -> channel.close(), LAST_BYTES_SECONDS, TimeUnit.SECONDS);
    channel.closeFuture().addListener(closed -> deadline.cancel(false));
    outbox.whenSent(ChannelFutureListener.CLOSE);
  }

  /** Resets the connection, so that the peer cannot mistake the abort for a clean end. */
  public void abort() {
    listener = null;
    if (channel.isOpen()) {
      channel.config().setOption(ChannelOption.SO_LINGER, 0);
    }
    // Close below the TLS handler, whose close_notify would look like a clean end too.
    ChannelHandlerContext lowest = channel.pipeline().firstContext();
    if (lowest != null) {
      lowest.close();
    }
    channel.close();
  }

  @Override
  public void write(ByteBuf data) {
    outbox.write(data);
  }

  @Override
  public void end(HttpHeaders trailers) {
    SslHandler tls = channel.pipeline().get(SslHandler.class);
    ChannelFutureListener shutdown = sent -> ((DuplexChannel) channel).shutdownOutput();
    outbox.whenSent(tls == null ? shutdown : sent -> tls.closeOutbound().addListener(shutdown));
  }

  @Override
  public int unsentBytes() {
    return outbox.unsentBytes();
  }

  @Override
  public boolean isWritable() {
    return channel.isWritable();
  }

  @Override
  public void setReading(boolean reading) {
    channel.config().setAutoRead(reading);
  }

  @Override
  public void channelRead(ChannelHandlerContext ctx, Object message) {
    if (listener == null) {
      ((ByteBuf) message).release();
    } else {
      listener.onData((ByteBuf) message);
    }
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
    boolean ended =
        event instanceof ChannelInputShutdownEvent
            || (event instanceof SslCloseCompletionEvent goodbye && goodbye.isSuccess());
    if (ended && !receivedEnd && listener != null) {
      receivedEnd = true;
      listener.onEnd(EmptyHttpHeaders.INSTANCE);
    }
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext ctx) {
    if (listener != null && channel.isWritable()) {
      listener.onWritable();
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext ctx) {
    gone();
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
    gone();
    channel.close();
  }

  private void gone() {
    Listener last = listener;
    listener = null;
    if (last != null) {
      last.onGone();
    }
  }
}
