package dev.postern.engine.server;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.ConnectionLogin;
import dev.postern.engine.http.HopByHop;
import dev.postern.engine.http.Http1Writer;
import dev.postern.engine.http.Outbox;
import dev.postern.engine.http.ResponseHead;
import dev.postern.engine.http.ResponseHead.Framing;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelFutureListener;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import org.jspecify.annotations.Nullable;

/** One request on an HTTP/1 connection from a sandbox. */
final class Http1ClientLeg implements ClientLeg {
  /**
   * A body that is no longer wanted is read to its end, to save the connection, up to this size.
   */
  private static final long WORTH_DISCARDING_BYTES = 64 * 1024;

  private enum Reading {
    BODY,
    DONE,
    /** Where this request ends cannot be known. */
    LOST,
    WEBSOCKET
  }

  private final Connection connection;
  private final Http1Connection http;
  private final Outbox outbox;
  private final Http1Writer writer;
  private final boolean http11;
  private final boolean toHead;
  private final boolean cheapToDiscard;
  private @Nullable Listener listener;
  private @Nullable HalfCloseWatch watch;
  private Reading reading = Reading.BODY;
  private boolean keepAlive;
  private boolean endsAtClose;
  private boolean responded;
  private boolean responseEnded;

  /** Needs the request's hop-by-hop headers still in place. */
  Http1ClientLeg(Connection connection, Http1Connection http, Outbox outbox, HttpRequest request) {
    this.connection = connection;
    this.http = http;
    this.outbox = outbox;
    this.writer = new Http1Writer(outbox);
    this.http11 = request.protocolVersion().equals(HttpVersion.HTTP_1_1);
    this.toHead = request.method().equals(HttpMethod.HEAD);
    this.keepAlive = http11 && HttpUtil.isKeepAlive(request);
    this.cheapToDiscard = request.decoderResult().isSuccess() && hasSmallBody(request);
  }

  /** For answering what could not be read. */
  static Http1ClientLeg unread(Connection connection, Http1Connection http, Outbox outbox) {
    HttpRequest unknown = new DefaultHttpRequest(HttpVersion.HTTP_1_0, HttpMethod.GET, "/");
    Http1ClientLeg leg = new Http1ClientLeg(connection, http, outbox, unknown);
    leg.reading = Reading.LOST;
    return leg;
  }

  /** A client that expects 100 may never send the body that it announced. */
  private static boolean hasSmallBody(HttpRequest request) {
    return !request.headers().contains(HttpHeaderNames.TRANSFER_ENCODING)
        && !request.headers().contains(HttpHeaderNames.EXPECT)
        && HttpUtil.getContentLength(request, 0L) <= WORTH_DISCARDING_BYTES;
  }

  void listen(Listener newListener) {
    listener = newListener;
  }

  void read(HttpContent content) {
    if (reading != Reading.BODY) {
      content.release();
      return;
    }
    if (content.decoderResult().isFailure()) {
      content.release();
      reading = Reading.LOST;
      keepAlive = false;
      if (listener != null) {
        listener.onBroken(
            Refused.from(
                content.decoderResult().cause(),
                Reason.BAD_REQUEST,
                "The chunked body is malformed."));
      }
      return;
    }
    if (listener != null && content.content().isReadable()) {
      listener.onData(content.content());
    } else {
      content.release();
    }
    if (content instanceof LastHttpContent last) {
      reading = Reading.DONE;
      if (listener != null) {
        listener.onEnd(HopByHop.stripTrailers(last.trailingHeaders()));
      } else if (responseEnded) {
        bothEnded();
      }
    }
  }

  void readFrames(ByteBuf frames) {
    if (listener != null && reading == Reading.WEBSOCKET) {
      listener.onData(frames);
    } else {
      frames.release();
    }
  }

  void writable() {
    if (listener != null) {
      listener.onWritable();
    }
  }

  void halfClosed() {
    if (listener != null && watch == null) {
      watch = new HalfCloseWatch(connection, writer, responded);
    }
  }

  void closed() {
    Listener last = listener;
    if (last != null && reading == Reading.WEBSOCKET) {
      last.onEnd(EmptyHttpHeaders.INSTANCE); // The origin is sent the rest, and then closed.
    } else if (last != null) {
      listener = null;
      last.onGone();
    }
  }

  @Override
  public ConnectionLogin login() {
    return connection.login();
  }

  @Override
  public void inform(ResponseHead interim) {
    if (http11) {
      writer.response(interim.status(), interim.headers(), false);
    }
  }

  @Override
  public void respond(ResponseHead head) {
    responded = true;
    if (watch != null) {
      watch.responded();
    }
    HttpHeaders headers = head.headers();
    if (head.switchesProtocol()) {
      headers.add("Connection", "Upgrade").add("Upgrade", "websocket");
      writer.response(head.status(), headers, false);
      reading = Reading.WEBSOCKET;
      keepAlive = false;
      http.switchToWebSocket();
      return;
    }
    boolean wantsChunks = head.framing() == Framing.MARKED;
    if (wantsChunks && http11) {
      headers.remove(HttpHeaderNames.CONTENT_LENGTH);
    } else if (head.framing() == Framing.NONE
        && !toHead
        && !ResponseHead.forbidsBody(head.code())
        && !headers.contains(HttpHeaderNames.CONTENT_LENGTH)) {
      headers.add("Content-Length", "0");
    }
    endsAtClose = head.framing() == Framing.CLOSE || (head.framing() == Framing.MARKED && !http11);
    boolean abandonsBody = reading != Reading.DONE && !cheapToDiscard && head.code() >= 300;
    keepAlive &= !endsAtClose && !abandonsBody && !connection.server().isDraining();
    if (!keepAlive) {
      headers.add("Connection", "close");
    }
    writer.response(head.status(), headers, wantsChunks && http11);
  }

  @Override
  public void write(ByteBuf data) {
    if (watch != null) {
      watch.wrote();
    }
    writer.data(data);
  }

  @Override
  public void end(HttpHeaders trailers) {
    listener = null;
    responseEnded = true;
    writer.end(trailers);
    if (reading == Reading.BODY && !endsAtClose) {
      setReading(true);
      connection.setDeadline(Linger.TIME, connection.channel()::close);
    } else {
      bothEnded();
    }
  }

  @Override
  public void endInDoubt() {
    if (connection.tls() == null) {
      abort();
    } else {
      closeOnceSent(sent -> connection.drop());
    }
  }

  @Override
  public void abort() {
    boolean closeWouldPassForEnd = endsAtClose || reading == Reading.WEBSOCKET;
    closeOnceSent(closeWouldPassForEnd ? sent -> connection.reset() : sent -> connection.drop());
    connection.setDeadline(Linger.TIME, connection::reset);
  }

  @Override
  public void discard() {
    connection.reset();
  }

  @Override
  public void whenSent(Runnable action) {
    outbox.whenSent(sent -> action.run());
  }

  @Override
  public int unsentBytes() {
    return outbox.unsentBytes();
  }

  @Override
  public boolean isWritable() {
    return connection.channel().isWritable();
  }

  @Override
  public void setReading(boolean read) {
    connection.channel().config().setAutoRead(read);
  }

  private void bothEnded() {
    if (keepAlive && reading == Reading.DONE) {
      http.next();
    } else if (reading == Reading.LOST) {
      Linger.thenClose(connection, outbox);
    } else {
      closeOnceSent(ChannelFutureListener.CLOSE);
    }
  }

  private void closeOnceSent(ChannelFutureListener close) {
    listener = null;
    connection.setDeadline(connection.limits().idleTimeout(), connection::reset);
    outbox.whenSent(close);
  }
}
