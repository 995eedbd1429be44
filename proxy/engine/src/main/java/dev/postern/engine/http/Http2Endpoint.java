package dev.postern.engine.http;

import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http2.AbstractHttp2ConnectionHandlerBuilder;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Connection;
import io.netty.handler.codec.http2.Http2ConnectionAdapter;
import io.netty.handler.codec.http2.Http2ConnectionDecoder;
import io.netty.handler.codec.http2.Http2ConnectionEncoder;
import io.netty.handler.codec.http2.Http2ConnectionHandler;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2FrameAdapter;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2Stream;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Postern's end of an HTTP/2 connection, on either side. It hands each frame to its leg. */
public final class Http2Endpoint extends Http2ConnectionHandler {
  /** The behaviour that differs between the client's side and the origin's. */
  public interface Side {
    /** Any header block, before anything is done with it. */
    default void onHeadersReceived(Http2Headers block) throws Http2Exception {}

    /** A header block on a stream that has no leg. */
    default void onNewStream(Http2Stream stream, Http2Headers block, boolean ended)
        throws Http2Exception {}

    /** The codec refused a stream that has no leg, and never had one. */
    default void onRejectedStream(Http2Exception.StreamException why) {}

    /** The peer broke the protocol beyond any one stream, or flooded the connection. */
    default void onRejectedConnection(Http2Error why) {}

    /** An error in what the peer sent, before the legs that it ends are told. */
    default void onPeerError(Http2Exception error) {}

    /** A GOAWAY from the peer, before the legs that it ends are told. */
    default void onGoAway(long errorCode) {}

    default void onHeadersSent() {}

    default void onDataSent(int bytes) {}

    default void onStreamClosed() {}
  }

  private final Http2Connection.PropertyKey legKey = connection().newKey();
  private final Side side;
  private final int connectionWindow;

  private @Nullable ChannelHandlerContext context;
  private @Nullable Outbox outbox;
  private int highestReset;

  private Http2Endpoint(
      Http2ConnectionDecoder decoder,
      Http2ConnectionEncoder encoder,
      Http2Settings settings,
      Side side,
      int connectionWindow) {
    super(decoder, encoder, settings);
    this.side = side;
    this.connectionWindow = connectionWindow;
    decoder.frameListener(new Frames());
    connection().addListener(new Closures());
  }

  /**
   * Makes an endpoint whose connection window is far wider than a stream's, so that a stream that
   * nobody reads leaves its siblings moving.
   */
  public static Http2Endpoint create(
      boolean server, Http2Settings settings, int connectionWindow, Side side) {
    return new Builder(side, connectionWindow).create(server, settings);
  }

  @Override
  public void handlerAdded(ChannelHandlerContext ctx) throws Exception {
    context = ctx;
    outbox = new Outbox(ctx.channel());
    super.handlerAdded(ctx);
    Http2Stream whole = connection().connectionStream();
    var flow = decoder().flowController();
    flow.incrementWindowSize(whole, connectionWindow - flow.windowSize(whole));
    outbox.flushSoon();
  }

  @Override
  public void channelReadComplete(ChannelHandlerContext ctx) throws Exception {
    if (ctx.channel().config().isAutoRead()) {
      super.channelReadComplete(ctx);
    } else {
      discardSomeReadBytes();
      flush(ctx); // The superclass would also read on, paused or not.
    }
  }

  @Override
  public void onError(ChannelHandlerContext ctx, boolean outbound, Throwable cause) {
    Http2Exception error = outbound ? null : Http2CodecUtil.getEmbeddedHttp2Exception(cause);
    if (error != null) {
      side.onPeerError(error);
    }
    super.onError(ctx, outbound, cause);
  }

  /** Asks the peer to open no more streams. Those up to this one will be served. */
  public void goAway(int lastStreamId) {
    ChannelHandlerContext ctx = Objects.requireNonNull(context);
    goAway(ctx, lastStreamId, Http2Error.NO_ERROR.code(), Unpooled.EMPTY_BUFFER, ctx.newPromise());
    flush(ctx);
  }

  @Override
  protected void onConnectionError(
      ChannelHandlerContext ctx,
      boolean outbound,
      Throwable cause,
      @Nullable Http2Exception error) {
    if (error != null
        && (!outbound || error.error() == Http2Error.ENHANCE_YOUR_CALM)
        && !connection().goAwaySent()) {
      side.onRejectedConnection(error.error());
    }
    gracefulShutdownTimeoutMillis(0);
    super.onConnectionError(ctx, outbound, cause, error);
  }

  @Override
  protected void onStreamError(
      ChannelHandlerContext ctx,
      boolean outbound,
      Throwable cause,
      Http2Exception.StreamException error) {
    Http2Stream stream = connection().stream(error.streamId());
    if (outbound && (stream == null || stream.state() == Http2Stream.State.CLOSED)) {
      return; // Data was queued when the peer cancelled. A reset is not answered with a reset.
    }
    if (!outbound && stream == null && reusesIdentifier(error)) {
      onError(
          ctx, false, new Http2Exception(Http2Error.PROTOCOL_ERROR, "stream identifier reused"));
      return;
    }
    Http2Leg leg = leg(error.streamId());
    if (leg != null) {
      leg.violated();
    } else if (!outbound && error.error() != Http2Error.STREAM_CLOSED) {
      side.onRejectedStream(error);
    }
    super.onStreamError(
        ctx, outbound, cause, stream == null ? error : withRightCode(error, stream));
  }

  /** Netty counts header blocks before it looks whether the stream has ended: RFC 9113, 5.1. */
  private static Http2Exception.StreamException withRightCode(
      Http2Exception.StreamException error, Http2Stream stream) {
    boolean afterEnd =
        stream.state() == Http2Stream.State.HALF_CLOSED_REMOTE
            && String.valueOf(error.getMessage()).contains("too many headers");
    return afterEnd
        ? (Http2Exception.StreamException)
            Http2Exception.streamError(stream.id(), Http2Error.STREAM_CLOSED, "stream has ended")
        : error;
  }

  @Override
  public ChannelFuture resetStream(
      ChannelHandlerContext ctx, int streamId, long errorCode, ChannelPromise promise) {
    highestReset = Math.max(highestReset, streamId);
    return super.resetStream(ctx, streamId, errorCode, promise);
  }

  /**
   * Whether a client sent headers on a stream that it had ended or skipped. Trailers may cross a
   * reset on the wire, so any stream that may have had one is excused. Only Netty's message names
   * the frame.
   */
  private boolean reusesIdentifier(Http2Exception.StreamException error) {
    return connection().isServer()
        && error.error() == Http2Error.STREAM_CLOSED
        && error.streamId() > highestReset
        && String.valueOf(error.getMessage()).contains("HEADERS");
  }

  public ChannelHandlerContext context() {
    return Objects.requireNonNull(context);
  }

  public void flushSoon() {
    Objects.requireNonNull(outbox).flushSoon();
  }

  Side side() {
    return side;
  }

  void attach(Http2Stream stream, Http2Leg leg) {
    stream.setProperty(legKey, leg);
  }

  private @Nullable Http2Leg leg(int streamId) {
    Http2Stream stream = connection().stream(streamId);
    return stream == null ? null : stream.getProperty(legKey);
  }

  private final class Frames extends Http2FrameAdapter {
    @Override
    public void onRstStreamRead(ChannelHandlerContext ctx, int streamId, long errorCode) {
      Http2Leg leg = leg(streamId);
      if (leg != null) {
        leg.onReset(errorCode);
      }
    }

    @Override
    public int onDataRead(
        ChannelHandlerContext ctx, int streamId, ByteBuf data, int padding, boolean ended) {
      Http2Leg leg = leg(streamId);
      return padding + (leg == null ? data.readableBytes() : leg.receiveData(data, ended));
    }

    @Override
    public void onHeadersRead(
        ChannelHandlerContext ctx, int streamId, Http2Headers block, int padding, boolean ended)
        throws Http2Exception {
      side.onHeadersReceived(block);
      Http2Leg leg = leg(streamId);
      if (leg == null) {
        side.onNewStream(connection().stream(streamId), block, ended);
        return;
      }
      try {
        leg.receiveHeaders(block, ended);
      } catch (Refused malformed) {
        throw Http2Exception.streamError(streamId, Http2Error.PROTOCOL_ERROR, "malformed headers");
      }
    }

    @Override
    public void onHeadersRead(
        ChannelHandlerContext ctx,
        int streamId,
        Http2Headers block,
        int dependency,
        short weight,
        boolean exclusive,
        int padding,
        boolean ended)
        throws Http2Exception {
      onHeadersRead(ctx, streamId, block, padding, ended);
    }
  }

  private final class Closures extends Http2ConnectionAdapter {
    @Override
    public void onGoAwayReceived(int lastStreamId, long errorCode, ByteBuf debugData) {
      side.onGoAway(errorCode);
    }

    @Override
    public void onStreamClosed(Http2Stream stream) {
      Http2Leg leg = stream.getProperty(legKey);
      if (leg != null) {
        leg.closed();
      }
      side.onStreamClosed();
    }
  }

  private static final class Builder
      extends AbstractHttp2ConnectionHandlerBuilder<Http2Endpoint, Builder> {
    private static final int MAX_RESETS_SENT = 2000;
    private static final int RESETS_SENT_SECONDS = 10;
    private static final int MAX_SMALL_CONTINUATIONS = 16;

    private final Side side;
    private final int connectionWindow;

    Builder(Side side, int connectionWindow) {
      this.side = side;
      this.connectionWindow = connectionWindow;
    }

    Http2Endpoint create(boolean server, Http2Settings settings) {
      if (server) {
        // The codec's own bounds on these would cut off a gRPC client; the server counts them
        // itself.
        decoderEnforceMaxRstFramesPerWindow(0, 0);
        decoderEnforceMaxConsecutiveEmptyDataFrames(0);
        encoderEnforceMaxRstFramesPerWindow(MAX_RESETS_SENT, RESETS_SENT_SECONDS);
        decoderEnforceMaxSmallContinuationFrames(MAX_SMALL_CONTINUATIONS);
      }
      // A graceful close waits for its streams: the drain has its own deadline.
      return server(server).initialSettings(settings).gracefulShutdownTimeoutMillis(-1).build();
    }

    @Override
    protected Http2Endpoint build(
        Http2ConnectionDecoder decoder, Http2ConnectionEncoder encoder, Http2Settings settings) {
      return new Http2Endpoint(decoder, encoder, settings, side, connectionWindow);
    }
  }
}
