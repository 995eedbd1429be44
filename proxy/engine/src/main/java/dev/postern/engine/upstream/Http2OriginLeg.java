package dev.postern.engine.upstream;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.Http2Endpoint;
import dev.postern.engine.http.Http2Leg;
import dev.postern.engine.http.Http2Translation;
import dev.postern.engine.http.OriginLeg;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.http.ResponseHead;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http2.Http2Connection;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2Stream;
import org.jspecify.annotations.Nullable;

/** One request on an HTTP/2 connection to an origin. */
final class Http2OriginLeg extends Http2Leg implements OriginLeg {
  private final Http2Origin origin;
  private final Http2Endpoint endpoint;
  private final Http2Stream stream;
  private final boolean reused;
  private OriginLeg.@Nullable Listener receiver;
  private OriginLeg.@Nullable Listener awaitingHead;
  private long headBytes;
  private int fields;
  private boolean toHead;
  private boolean refused;
  private boolean resetForHttp1;
  private boolean wide;

  Http2OriginLeg(Http2Origin origin, Http2Endpoint endpoint, Http2Stream stream, boolean reused) {
    super(endpoint, stream);
    this.origin = origin;
    this.endpoint = endpoint;
    this.stream = stream;
    this.reused = reused;
  }

  @Override
  public void send(RequestHead head, OriginLeg.Listener listener) {
    receiver = listener;
    awaitingHead = listener;
    toHead = head.isHead();
    listen(listener);
    writeHeaders(Http2Translation.block(head), head.bodyless());
  }

  @Override
  public boolean isReused() {
    return reused;
  }

  @Override
  public boolean wasTurnedAway() {
    Http2Connection connection = endpoint.connection();
    return refused
        || needsHttp1()
        || (connection.goAwayReceived()
            && stream.id() > connection.local().lastStreamKnownByPeer());
  }

  @Override
  protected void onReset(long errorCode) {
    refused = errorCode == Http2Error.REFUSED_STREAM.code();
    resetForHttp1 = origin.learnFrom(errorCode);
  }

  @Override
  public Refused explain(Refused general) {
    if (needsHttp1()) {
      return new Refused(
          Reason.UPSTREAM_PROTOCOL,
          "The server requires HTTP/1.1, which the proxy now uses. Send the request again, if it"
              + " is safe to repeat.");
    }
    return origin.explain(stream.id(), general);
  }

  private boolean needsHttp1() {
    return resetForHttp1 || origin.wentAwayForHttp1();
  }

  @Override
  public boolean hasNarrowWindow() {
    return !wide;
  }

  @Override
  public void widenWindow() {
    wide = true;
    try {
      endpoint
          .decoder()
          .flowController()
          .incrementWindowSize(stream, WIDE_WINDOW - Http2Origin.STREAM_WINDOW);
      endpoint.flushSoon();
    } catch (Http2Exception e) {
      endpoint.onError(endpoint.context(), true, e);
    }
  }

  @Override
  public void release() {
    receiver = null;
    awaitingHead = null;
    stopListening();
    if (!stream.isHeadersSent()) {
      stream.close(); // The origin never heard of it, and would take a reset for an error.
    } else if (!hasReceivedEnd() || !hasSentAll()) {
      reset(Http2Error.CANCEL);
    }
  }

  @Override
  protected void receiveHeaders(Http2Headers block, boolean ended) throws Refused {
    if (receiver != null) {
      headBytes += Http2Translation.textBytes(block);
      fields += block.size();
      receiver.onHeadSize(headBytes, fields);
    }
    if (receiver == null) {
      return;
    }
    OriginLeg.Listener listener = awaitingHead;
    if (listener == null) {
      receiveTrailers(block, ended);
      return;
    }
    ResponseHead head = Http2Translation.response(block, ended, toHead);
    boolean cutShort =
        ended
            && !toHead
            && !ResponseHead.forbidsBody(head.code())
            && block.getLong(HttpHeaderNames.CONTENT_LENGTH, 0) > 0;
    if (cutShort || (ended && head.code() < 200)) {
      throw new Refused(peerFault(), "The response was cut short.");
    }
    if (head.code() < 200) {
      listener.onInterim(head);
      return;
    }
    awaitingHead = null;
    listener.onResponse(head);
    if (ended) {
      receiveEnd(EmptyHttpHeaders.INSTANCE);
    }
  }

  @Override
  protected Reason peerFault() {
    return Reason.UPSTREAM_PROTOCOL;
  }
}
