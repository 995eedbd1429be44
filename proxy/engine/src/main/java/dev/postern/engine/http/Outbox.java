package dev.postern.engine.http;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.socket.DuplexChannel;

/** Writes to a channel, with one flush for all that a turn of the event loop has written. */
public final class Outbox {
  private final Channel channel;
  private final Runnable flush = this::flushNow;
  private boolean flushDue;

  public Outbox(Channel channel) {
    this.channel = channel;
  }

  public ByteBuf buffer(int capacity) {
    return channel.alloc().ioBuffer(capacity);
  }

  public void write(ByteBuf data) {
    channel.write(data, channel.voidPromise());
    if (channel.isWritable()) {
      flushSoon();
    } else {
      // A flush often empties the queue, which saves pausing and resuming the other side.
      channel.flush();
    }
  }

  /** The queued bytes, roughly: none, or the high-water mark and one read. */
  public int unsentBytes() {
    // A socket whose output has ended is never writable again, but holds nothing.
    return channel.isWritable()
            || !channel.isActive()
            || ((DuplexChannel) channel).isOutputShutdown()
        ? 0
        : 128 * 1024;
  }

  public void flushSoon() {
    if (!flushDue) {
      flushDue = true;
      channel.eventLoop().execute(flush);
    }
  }

  /** Runs the listener once all that was written has reached the socket, or failed to. */
  public void whenSent(ChannelFutureListener listener) {
    channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(listener);
  }

  private void flushNow() {
    flushDue = false;
    channel.flush();
  }
}
