package dev.postern.engine.server;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.Leg;
import dev.postern.engine.quota.HeaderMemoryBudget;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.AbstractChannel;
import io.netty.channel.Channel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultChannelConfig;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * The stream of an HTTP/2 CONNECT as a channel, so that all that serves a socket serves it too.
 * Netty's own stream channels queue each frame of a paused stream, and cannot half-close.
 */
final class StreamChannel extends AbstractChannel implements DuplexChannel, Leg.Listener {
  private static final ChannelMetadata METADATA = new ChannelMetadata(false);

  private final Http2ClientLeg leg;
  private final HeaderMemoryBudget budget;
  private final ChannelConfig config = new Config();

  /** What has come while reading was paused: at most the stream's window. */
  private @Nullable ByteBuf unread;

  private boolean open = true;
  private boolean wanted;
  private boolean sending;
  private boolean resets;
  private boolean inputEnded;
  private boolean inputShutdown;
  private boolean outputShutdown;
  private boolean streamOver;

  StreamChannel(Channel carrier, Http2ClientLeg leg, HeaderMemoryBudget budget) {
    super(carrier);
    this.leg = leg;
    this.budget = budget;
  }

  /** Closes, and leaves the stream to whoever has answered on it. */
  void detach() {
    streamOver = true;
    unsafe().close(voidPromise());
  }

  @Override
  public void onData(ByteBuf data) {
    if (wanted && unread == null) {
      pass(data);
      return;
    }
    int bytes = data.readableBytes();
    unread = (unread == null ? Unpooled.buffer(bytes) : unread).writeBytes(data);
    data.release();
    leg.setReading(false);
    if (!budget.add(bytes)) {
      resets = true;
      unsafe().close(voidPromise());
    }
  }

  @Override
  public void onEnd(HttpHeaders trailers) {
    inputEnded = true;
    deliver();
  }

  @Override
  public void onWritable() {}

  @Override
  public void onBroken(Refused why) {
    detach();
  }

  @Override
  public void onGone() {
    streamOver = true;
    // Where both sides have ended cleanly, the last bytes may still wait to be read.
    if (!inputEnded || !outputShutdown || inputShutdown) {
      detach();
    }
  }

  private void deliver() {
    ByteBuf waiting = unread;
    if (open && wanted && waiting != null) {
      unread = null;
      budget.add(-waiting.readableBytes());
      leg.setReading(true);
      pass(waiting);
    }
    if (open && inputEnded && unread == null && !inputShutdown) {
      inputShutdown = true;
      pipeline().fireUserEventTriggered(ChannelInputShutdownEvent.INSTANCE);
      if (streamOver) {
        detach();
      }
    }
  }

  private void pass(ByteBuf data) {
    wanted = false;
    pipeline().fireChannelRead(data).fireChannelReadComplete();
  }

  @Override
  protected void doBeginRead() {
    wanted = true;
    if (unread != null) {
      eventLoop().execute(this::deliver);
    }
  }

  /** As on a socket, bytes stay queued here, where they are counted, until they have gone. */
  @Override
  protected void doWrite(ChannelOutboundBuffer queue) throws Exception {
    if (sending) {
      return;
    }
    sending = true;
    int count = queue.size();
    queue.forEachFlushedMessage(
        message -> {
          if (((ByteBuf) message).isReadable()) {
            leg.write(((ByteBuf) message).retainedDuplicate());
          }
          return open;
        });
    leg.whenSent(() -> eventLoop().execute(() -> sent(queue, count)));
  }

  private void sent(ChannelOutboundBuffer queue, int count) {
    for (int i = 0; i < count && open; i++) {
      queue.remove();
    }
    sending = false;
    if (open && !queue.isEmpty()) {
      unsafe().flush();
    }
  }

  @Override
  protected void doClose() {
    open = false;
    unread = null;
    budget.release();
    if (streamOver) {
      return;
    }
    if (resets || (leg.unsentBytes() > 0 && !outputShutdown)) {
      leg.abort();
    } else {
      leg.end(EmptyHttpHeaders.INSTANCE);
    }
  }

  @Override
  public ChannelFuture shutdownOutput(ChannelPromise promise) {
    outputShutdown = true;
    leg.endOutput();
    return promise.setSuccess();
  }

  @Override
  public ChannelFuture shutdownOutput() {
    return shutdownOutput(newPromise());
  }

  @Override
  public ChannelFuture shutdownInput(ChannelPromise promise) {
    return promise.setFailure(new UnsupportedOperationException());
  }

  @Override
  public ChannelFuture shutdownInput() {
    return shutdownInput(newPromise());
  }

  @Override
  public ChannelFuture shutdown(ChannelPromise promise) {
    return close(promise);
  }

  @Override
  public ChannelFuture shutdown() {
    return close();
  }

  @Override
  public boolean isInputShutdown() {
    return inputShutdown;
  }

  @Override
  public boolean isOutputShutdown() {
    return outputShutdown;
  }

  @Override
  public boolean isShutdown() {
    return inputShutdown && outputShutdown;
  }

  @Override
  public boolean isOpen() {
    return open;
  }

  @Override
  public boolean isActive() {
    return open;
  }

  @Override
  public ChannelConfig config() {
    return config;
  }

  @Override
  public ChannelMetadata metadata() {
    return METADATA;
  }

  @Override
  protected boolean isCompatible(EventLoop loop) {
    return loop.equals(parent().eventLoop());
  }

  @Override
  protected SocketAddress localAddress0() {
    return parent().localAddress();
  }

  @Override
  protected SocketAddress remoteAddress0() {
    return parent().remoteAddress();
  }

  @Override
  protected void doBind(SocketAddress address) {
    throw new UnsupportedOperationException();
  }

  @Override
  protected void doDisconnect() {
    doClose();
  }

  @Override
  protected AbstractUnsafe newUnsafe() {
    return new AbstractUnsafe() {
      @Override
      public void connect(SocketAddress remote, SocketAddress local, ChannelPromise promise) {
        promise.setFailure(new UnsupportedOperationException());
      }
    };
  }

  private final class Config extends DefaultChannelConfig {
    Config() {
      super(StreamChannel.this);
    }

    /** {@code SO_LINGER} is set only to make the close a reset. */
    @Override
    public <T> boolean setOption(ChannelOption<T> option, T value) {
      resets |= option.equals(ChannelOption.SO_LINGER);
      return super.setOption(option, value);
    }

    @Override
    protected void autoReadCleared() {
      wanted = false;
    }
  }
}
