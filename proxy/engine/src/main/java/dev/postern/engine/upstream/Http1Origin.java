package dev.postern.engine.upstream;

import dev.postern.core.net.Limits;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.HopByHop;
import dev.postern.engine.http.Http1Framing;
import dev.postern.engine.http.Http1Writer;
import dev.postern.engine.http.OriginLeg;
import dev.postern.engine.http.Outbox;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.http.ResponseHead;
import dev.postern.engine.http.ResponseHead.Framing;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.ChannelOutputShutdownException;
import io.netty.channel.socket.SocketChannel;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.ssl.SslCloseCompletionEvent;
import io.netty.util.ReferenceCountUtil;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** An HTTP/1.1 connection to an origin, which is the leg of one request at a time. */
final class Http1Origin extends ChannelInboundHandlerAdapter
    implements OriginLeg, PooledConnection {

  /** How far the response has come. */
  private enum State {
    IDLE,
    AWAITING_HEAD,
    BODY,
    BODY_UNTIL_CLOSE,
    WEBSOCKET,
    CLOSED
  }

  private final Channel channel;
  private final InetAddress address;
  private final Route route;
  private final Pool pool;
  private final Limits limits;
  private final @Nullable UpstreamProxy forwarder;
  private final ResponseDecoder decoder;
  private final Outbox outbox;
  private final Http1Writer writer;
  private final OutboundSockets.Permit idlePermit;

  private State state = State.IDLE;
  private OriginLeg.@Nullable Listener listener;
  private @Nullable RequestHead request;
  private boolean requestEnded = true;
  private boolean reused;
  private boolean closeConfirmed;
  private long keepNanos = Pool.IDLE_NANOS;
  private long idleUntil;

  private Http1Origin(
      Channel channel, Route route, Pool pool, Limits limits, @Nullable UpstreamProxy forwarder) {
    this.forwarder = forwarder;
    this.channel = channel;
    this.address = ((InetSocketAddress) channel.remoteAddress()).getAddress();
    this.route = route;
    this.pool = pool;
    this.limits = limits;
    this.decoder = new ResponseDecoder(limits, this::headReached);
    this.outbox = new Outbox(channel);
    this.idlePermit = OutboundSockets.idlePermit(channel);
    this.writer = new Http1Writer(outbox);
    this.closeConfirmed = route.scheme() == Scheme.HTTP;
  }

  /** With a {@code forwarder}, the peer is that upstream proxy and not the origin. */
  static OriginLeg on(
      Channel channel, Route route, Pool pool, Limits limits, @Nullable UpstreamProxy forwarder) {
    Http1Origin origin = new Http1Origin(channel, route, pool, limits, forwarder);
    // A server may refuse an upload and close: its answer must outlive the failed write.
    channel.config().setAutoClose(false);
    channel.pipeline().addLast(origin.decoder, origin);
    return origin;
  }

  @Override
  public void send(RequestHead head, OriginLeg.Listener newListener) {
    listener = newListener;
    if (state != State.IDLE) {
      fail("closed the connection.");
      return;
    }
    state = State.AWAITING_HEAD;
    request = head;
    requestEnded = false;
    decoder.expectResponse(head.isHead());
    Http1Requests.write(
        forwarder == null ? head : Forwarding.request(head, route.authority(), forwarder), writer);
  }

  @Override
  public void write(ByteBuf data) {
    writer.data(data);
  }

  @Override
  public void end(HttpHeaders trailers) {
    requestEnded = true;
    writer.end(trailers);
    if (state == State.WEBSOCKET) {
      outbox.whenSent(ChannelFutureListener.CLOSE);
    }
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
  public boolean isReused() {
    return reused;
  }

  @Override
  public void release() {
    listener = null;
    request = null;
    reused = true;
    idleUntil = System.nanoTime() + keepNanos;
    if (state == State.IDLE
        && requestEnded
        && keepNanos > 0
        && decoder.isReusable()
        && channel.isActive()
        && idlePermit.tryAcquire()
        && pool.offer(route, this)) {
      setReading(true); // To notice the origin closing it.
    } else {
      close();
    }
  }

  @Override
  public InetAddress address() {
    return address;
  }

  @Override
  public boolean isMultiplexed() {
    return false;
  }

  @Override
  public @Nullable OriginLeg lease() {
    if (isSpent(System.nanoTime())) {
      return null;
    }
    idlePermit.release();
    return this;
  }

  @Override
  public boolean isSpent(long nowNanos) {
    return state != State.IDLE || !channel.isActive() || nowNanos - idleUntil > 0;
  }

  @Override
  public void close() {
    state = State.CLOSED;
    channel.close();
  }

  @Override
  public void channelRead(ChannelHandlerContext ctx, Object message) {
    OriginLeg.Listener to = listener;
    if (to == null || request == null || state == State.CLOSED) {
      ReferenceCountUtil.release(message);
      close();
    } else if (message instanceof HttpObject part && part.decoderResult().isFailure()) {
      ReferenceCountUtil.release(message);
      fail(OriginFailures.ofResponse(route.authority(), part.decoderResult().cause(), limits));
    } else if (message instanceof HttpResponse response) {
      readHead(response, request, to);
    } else if (message instanceof HttpContent content) {
      readContent(content, to);
    } else {
      to.onData((ByteBuf) message);
    }
  }

  private void headReached(long textBytes, int fields) {
    if (listener != null) {
      listener.onHeadSize(textBytes, fields);
    }
  }

  private void readHead(HttpResponse response, RequestHead asked, OriginLeg.Listener to) {
    int code = response.status().code();
    if (!Http1Framing.isPlain(response) || code < 100 || code > 999) {
      fail("sent a response whose framing is ambiguous.");
      return;
    }
    if (code == 101 && !(asked.websocket() && Http1Framing.namesWebSocket(response))) {
      fail("switched to a protocol that was not asked for.");
      return;
    }
    Refused refusal =
        forwarder == null
            ? null
            : Forwarding.screen(code, response.headers(), route.authority(), forwarder);
    if (refusal != null) {
      fail(refusal);
      return;
    }
    Framing framing = framing(response, asked);
    keepNanos = ((SocketChannel) channel).isOutputShutdown() ? 0 : keepNanos(response);
    HopByHop.strip(response.headers());
    ResponseHead head = new ResponseHead(response.status(), response.headers(), framing);
    if (code == 101) {
      state = State.WEBSOCKET;
      to.onResponse(head);
    } else if (code < 200) {
      to.onInterim(head);
    } else {
      state = framing == Framing.CLOSE ? State.BODY_UNTIL_CLOSE : State.BODY;
      to.onResponse(head);
    }
  }

  private void readContent(HttpContent content, OriginLeg.Listener to) {
    if (content.content().isReadable()) {
      to.onData(content.content());
    } else {
      content.release();
    }
    // The decoder also ends each 1xx, and ends a body at a close that may have been a failure.
    if (content instanceof LastHttpContent last && state == State.BODY) {
      state = State.IDLE;
      decoder.expectNothing();
      to.onEnd(HopByHop.stripTrailers(last.trailingHeaders()));
    }
  }

  private static Framing framing(HttpResponse response, RequestHead asked) {
    if (asked.isHead() || ResponseHead.forbidsBody(response.status().code())) {
      return Framing.NONE;
    }
    if (response.headers().contains(HttpHeaderNames.TRANSFER_ENCODING)) {
      return Framing.MARKED;
    }
    long length = HttpUtil.getContentLength(response, -1L);
    return length < 0 ? Framing.CLOSE : length == 0 ? Framing.NONE : Framing.LENGTH;
  }

  /** A second less than the origin says that it will wait, so as not to race its close. */
  private static long keepNanos(HttpResponse response) {
    if (!HttpUtil.isKeepAlive(response)) {
      return 0;
    }
    String hint = response.headers().get(HopByHop.KEEP_ALIVE);
    int at = hint == null ? -1 : hint.indexOf("timeout=");
    if (hint == null || at < 0) {
      return Pool.IDLE_NANOS;
    }
    int seconds = 0;
    for (at += "timeout=".length(); at < hint.length() && seconds < 1000; at++) {
      int digit = Character.digit(hint.charAt(at), 10);
      if (digit < 0) {
        break;
      }
      seconds = seconds * 10 + digit;
    }
    return Math.min(Pool.IDLE_NANOS, TimeUnit.SECONDS.toNanos(seconds - 1L));
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext ctx) {
    if (listener != null && channel.isWritable()) {
      listener.onWritable();
    }
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
    if (event instanceof SslCloseCompletionEvent closure && closure.isSuccess()) {
      closeConfirmed = true;
      keepNanos = 0;
      idleUntil = System.nanoTime();
      // Later, since the last bytes of the body may come after this event.
      ctx.executor().execute(channel::close);
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext ctx) {
    State last = state;
    state = State.CLOSED;
    if (listener == null) {
      return;
    }
    if (last == State.WEBSOCKET || (last == State.BODY_UNTIL_CLOSE && closeConfirmed)) {
      listener.onEnd(EmptyHttpHeaders.INSTANCE);
    } else if (last == State.BODY_UNTIL_CLOSE) {
      listener.onEndInDoubt();
    } else {
      fail("closed the connection before its response was complete.");
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
    if (state != State.WEBSOCKET
        && (cause instanceof ChannelOutputShutdownException
            || cause instanceof ClosedChannelException)) {
      closeConfirmed = false;
      return;
    }
    fail("broke the connection before its response was complete.");
  }

  private void fail(String what) {
    fail(new Refused(Reason.UPSTREAM_PROTOCOL, route.authority().host() + " " + what));
  }

  private void fail(Refused why) {
    OriginLeg.Listener last = listener;
    listener = null;
    close();
    if (last != null) {
      last.onBroken(why);
    }
  }
}
