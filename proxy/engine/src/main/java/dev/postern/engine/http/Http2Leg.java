package dev.postern.engine.http;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2Stream;
import org.jspecify.annotations.Nullable;

/**
 * An HTTP/2 stream as a leg. Pausing withholds window updates. The leg is writable while few bytes
 * are queued for the peer's window or for the socket.
 */
public abstract class Http2Leg implements Leg {
  private static final int HIGH_WATER_BYTES = 64 * 1024;

  /** What a queued write costs beside its data, so that tiny ones fill the queue too. */
  private static final int WRITE_OVERHEAD_BYTES = 128;

  private final Http2Endpoint endpoint;
  private final Http2Stream stream;
  private @Nullable Listener listener;
  private @Nullable Http2Error resetOnceSent;
  private @Nullable Runnable onSent;
  private int unsentBytes;
  private int withheldBytes;
  private long undeliveredBytes = -1;
  private int lastByte = -1;
  private boolean reading = true;
  private boolean sentEnd;
  private boolean receivedEnd;

  protected Http2Leg(Http2Endpoint endpoint, Http2Stream stream) {
    this.endpoint = endpoint;
    this.stream = stream;
  }

  /** A header block after the one that opened the stream. */
  protected abstract void receiveHeaders(Http2Headers block, boolean ended) throws Refused;

  /** The reason to give when the peer breaks the protocol. */
  protected abstract Reason peerFault();

  /** The stream has closed, in whatever way. */
  protected void onClosed() {}

  /** The peer has reset the stream, which closes next. */
  protected void onReset(long errorCode) {}

  @Override
  public final int unsentBytes() {
    return unsentBytes;
  }

  @Override
  public final void whenSent(Runnable action) {
    if (unsentBytes == 0) {
      action.run();
    } else {
      onSent = action;
    }
  }

  protected final void listen(Listener newListener) {
    listener = newListener;
    attach();
  }

  /** From now on the stream's frames come to this leg. */
  public final void attach() {
    endpoint.attach(stream, this);
  }

  /**
   * Keeps back the last byte of a body of this length until the stream ends. With that byte an
   * HTTP/1.1 peer has a whole message, though more data may yet show the length to be false.
   */
  protected final void expectLength(long length) {
    undeliveredBytes = length;
  }

  /** From now on, what arrives is discarded. */
  protected final void stopListening() {
    listener = null;
    setReading(true);
  }

  protected final void writeHeaders(Http2Headers block, boolean ended) {
    if (canSend()) {
      sentEnd = ended;
      ChannelHandlerContext ctx = endpoint.context();
      endpoint.side().onHeadersSent();
      ChannelFuture written =
          endpoint.encoder().writeHeaders(ctx, stream.id(), block, 0, ended, ctx.newPromise());
      if (!ctx.channel().isWritable()) {
        // Counted, so that even an empty response holds its permit until it has been sent.
        unsentBytes += WRITE_OVERHEAD_BYTES;
        written.addListener(done -> sent(WRITE_OVERHEAD_BYTES));
      }
      endpoint.flushSoon();
    }
  }

  @Override
  public final void write(ByteBuf data) {
    writeData(data, false);
    if (!isWritable()) {
      endpoint.context().channel().flush();
    }
  }

  @Override
  public void end(HttpHeaders trailers) {
    if (trailers.isEmpty()) {
      writeData(Unpooled.EMPTY_BUFFER, true);
    } else {
      writeHeaders(Http2Translation.block(trailers), true);
    }
  }

  @Override
  public final boolean isWritable() {
    return unsentBytes < HIGH_WATER_BYTES;
  }

  @Override
  public final void setReading(boolean newReading) {
    reading = newReading;
    if (reading && withheldBytes > 0) {
      int bytes = withheldBytes;
      withheldBytes = 0;
      try {
        endpoint.decoder().flowController().consumeBytes(stream, bytes);
        endpoint.flushSoon();
      } catch (Http2Exception e) {
        endpoint.onError(endpoint.context(), true, e);
      }
    }
  }

  protected final void reset(Http2Error error) {
    ChannelHandlerContext ctx = endpoint.context();
    if (isOpen()) {
      endpoint.resetStream(ctx, stream.id(), error.code(), ctx.newPromise());
      endpoint.flushSoon();
    }
  }

  /** A reset drops queued data, so this waits until the data has been sent. */
  protected final void resetOnceSent(Http2Error error) {
    resetOnceSent = error;
    if (unsentBytes == 0) {
      reset(error);
    }
  }

  protected final boolean hasReceivedEnd() {
    return receivedEnd;
  }

  protected final boolean hasSentAll() {
    return sentEnd && unsentBytes == 0;
  }

  protected final void receiveTrailers(Http2Headers block, boolean ended) throws Refused {
    if (!ended) {
      throw new Refused(peerFault(), "Trailers must end the stream.");
    }
    receiveEnd(Http2Translation.trailers(block));
  }

  protected final void receiveEnd(HttpHeaders trailers) {
    receivedEnd = true;
    if (listener != null && lastByte >= 0) {
      listener.onData(Unpooled.wrappedBuffer(new byte[] {(byte) lastByte}));
    }
    if (listener != null) {
      listener.onEnd(trailers);
    }
  }

  /** Returns how many bytes to give back to the peer's flow-control window now. */
  final int receiveData(ByteBuf data, boolean ended) {
    int bytes = data.readableBytes();
    int passed = bytes;
    undeliveredBytes -= bytes;
    if (undeliveredBytes == 0 && bytes > 0 && !ended) {
      lastByte = data.getUnsignedByte(data.readerIndex() + --passed);
    }
    if (listener != null && passed > 0) {
      listener.onData(data.retainedSlice(data.readerIndex(), passed));
    }
    if (ended) {
      receiveEnd(EmptyHttpHeaders.INSTANCE);
    }
    if (reading) {
      return bytes;
    }
    withheldBytes += bytes;
    return 0;
  }

  final void violated() {
    Listener last = listener;
    listener = null;
    sentEnd = true; // The reset that follows is the whole answer.
    if (last != null) {
      last.onBroken(new Refused(peerFault(), "The HTTP/2 stream broke the protocol."));
    }
  }

  final void closed() {
    Listener last = listener;
    listener = null;
    if (last != null) {
      last.onGone();
    }
    onClosed();
  }

  private void writeData(ByteBuf data, boolean ended) {
    if (!canSend()) {
      data.release();
      return;
    }
    sentEnd = ended;
    int bytes = data.readableBytes() + WRITE_OVERHEAD_BYTES;
    unsentBytes += bytes;
    endpoint.side().onDataSent(bytes);
    ChannelHandlerContext ctx = endpoint.context();
    endpoint
        .encoder()
        .writeData(ctx, stream.id(), data, 0, ended, ctx.newPromise())
        .addListener(written -> sent(bytes));
    endpoint.flushSoon();
  }

  private void sent(int bytes) {
    boolean wasWritable = isWritable();
    unsentBytes -= bytes;
    if (unsentBytes == 0 && onSent != null) {
      onSent.run();
      onSent = null;
    }
    if (!wasWritable && isWritable() && listener != null) {
      listener.onWritable();
    }
    if (unsentBytes == 0 && resetOnceSent != null) {
      Http2Error error = resetOnceSent;
      endpoint.context().executor().execute(() -> reset(error)); // Not from inside a flush.
    }
  }

  private boolean canSend() {
    return !sentEnd && isOpen();
  }

  protected final boolean isOpen() {
    return stream.state() != Http2Stream.State.CLOSED && !stream.isResetSent();
  }
}
