package dev.postern.engine.server;

import com.google.common.primitives.Ints;
import dev.postern.core.net.Limits;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.ConnectionInfo;
import dev.postern.engine.exchange.Exchange;
import dev.postern.engine.http.Http2Endpoint;
import dev.postern.engine.http.Http2Translation;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.quota.HeaderMemoryBudget;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2Stream;

/** HTTP/2 from a sandbox, inside a tunnel or on the proxy port inside TLS. */
final class Http2Connection extends ChannelInboundHandlerAdapter implements Http2Endpoint.Side {
  /** What one stalled upload can hold in memory. The sandbox is near, so a small window is fast. */
  private static final int STREAM_WINDOW = 128 * 1024;

  private static final int CONNECTION_WINDOW = 64 * STREAM_WINDOW;

  /** What a stream keeps from the end of its response until the client lets it close. */
  private static final int ANSWERED_STREAM_BYTES = 2048;

  private final Connection connection;
  private final ConnectionInfo connectionInfo;
  private final Http2Endpoint endpoint;
  private final Http2Floods floods = new Http2Floods(this::endFlood, this::endIfOutOfRoom);
  private boolean awaitingAudit;
  private boolean outOfRoom;
  private int openRequests;
  private long charged;

  private Http2Connection(Connection connection, ConnectionInfo connectionInfo) {
    this.connection = connection;
    this.connectionInfo = connectionInfo;
    Limits limits = connection.limits();
    Http2Settings settings =
        new Http2Settings()
            .maxConcurrentStreams(limits.maxStreams())
            .initialWindowSize(STREAM_WINDOW)
            .maxHeaderListSize(limits.maxHeaderBytes() + (long) limits.maxTargetBytes());
    // Stalled tunnels must never stop another client's. Netty renews a window once half is used.
    int window =
        connectionInfo.tunnel() != null
            ? CONNECTION_WINDOW
            : Ints.saturatedCast(2L * (limits.maxStreams() + 1L) * STREAM_WINDOW);
    this.endpoint = Http2Endpoint.create(true, settings, window, this);
  }

  static void on(Connection connection, ConnectionInfo connectionInfo) {
    Http2Connection http = new Http2Connection(connection, connectionInfo);
    connection.channel().pipeline().addLast(http.floods, http.endpoint, http);
    connection.onDrain(http::drain);
    http.awaitRequest();
  }

  @Override
  public void onNewStream(Http2Stream stream, Http2Headers block, boolean ended)
      throws Http2Exception {
    CharSequence login = block.get(HttpHeaderNames.PROXY_AUTHORIZATION);
    RequestHead head;
    try {
      head = Http2Translation.request(block, ended);
    } catch (Refused malformed) {
      throw Http2Exception.streamError(stream.id(), Http2Error.PROTOCOL_ERROR, "malformed request");
    }

    openRequests++;
    connection.sawRequest();
    connection.clearDeadline();
    Http2ClientLeg leg =
        new Http2ClientLeg(endpoint, stream, connection.login(), this::requestEnded);
    if (connectionInfo.tunnel() != null) {
      slowIfFlooding();
      request(connectionInfo, head, leg);
      return;
    }
    ConnectionInfo from =
        connection.identify(
            connectionInfo,
            Http1Heads.proxyPassword(login == null ? null : login.toString()),
            (known, why) -> {
              leg.attach();
              connection.dispatcher().refuse(known, head, why, leg);
            });
    slowIfFlooding(); // Only now, or a client would wait for its address's debt.
    if (from != null && head.method().equals("CONNECT")) {
      StreamResponder.on(connection, from, head, leg);
    } else if (from != null) {
      String origin = head.scheme() + "://" + head.headers().get(HttpHeaderNames.HOST, "");
      request(from, head.withTarget(origin + head.target()), leg);
    }
  }

  private void request(ConnectionInfo from, RequestHead head, Http2ClientLeg leg) {
    boolean ended = head.bodyless();
    Exchange exchange = connection.dispatcher().request(from, head, leg);
    leg.begin(exchange.upload(), head.length(), ended ? EmptyHttpHeaders.INSTANCE : null);
    if (head.length() == 0 && !ended) {
      exchange.startOnceEnded(); // To an HTTP/1.1 origin the head alone is the whole request.
    } else {
      exchange.start();
    }
  }

  @Override
  public void onHeadersReceived(Http2Headers block) throws Http2Exception {
    if (!floods.admitsDecoded(Http2Translation.textBytes(block))) {
      connection.setDeadline(Linger.TIME, connection::drop);
      throw new Http2Exception(Http2Error.ENHANCE_YOUR_CALM, "headers expand too much");
    }
  }

  @Override
  public void onHeadersSent() {
    floods.responded();
  }

  @Override
  public void onDataSent(int bytes) {
    floods.sent(bytes);
  }

  @Override
  public void onStreamClosed() {
    recount();
  }

  @Override
  public void onRejectedStream(Http2Exception.StreamException error) {
    record(
        error.error() == Http2Error.REFUSED_STREAM
            ? new Refused(Reason.OVERLOADED, "Too many streams are open.")
            : Refused.badRequest("The request is not valid HTTP/2."));
  }

  @Override
  public void onRejectedConnection(Http2Error why) {
    if (outOfRoom) {
      record(HeaderMemoryBudget.exhausted());
    } else if (why == Http2Error.ENHANCE_YOUR_CALM) {
      record(new Refused(Reason.RATE_LIMITED, "The connection sent a flood of HTTP/2 frames."));
    } else {
      record(Refused.badRequest("The connection broke the HTTP/2 protocol."));
    }
  }

  private void endFlood() {
    sendAway("too many frames");
    connection.setDeadline(Linger.TIME, connection::drop); // The client may never read the GOAWAY.
  }

  private void endIfOutOfRoom() {
    if (!recount() && !outOfRoom) {
      outOfRoom = true;
      sendAway("too much memory in headers and unread answers");
      connection.drop();
      connection.headerBudget().release();
    }
  }

  private void sendAway(String why) {
    endpoint.onError(
        endpoint.context(), false, new Http2Exception(Http2Error.ENHANCE_YOUR_CALM, why));
  }

  /** Charges the codec's memory that belongs to no request. Returns whether there is room. */
  private boolean recount() {
    long answered = Math.max(0, endpoint.connection().numActiveStreams() - openRequests);
    long more = floods.unfinishedBlockBytes() + answered * ANSWERED_STREAM_BYTES - charged;
    charged += more;
    return connection.headerBudget().add(more);
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext ctx) {
    updateReading();
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
    connection.failed(cause);
  }

  /** A client that sends but never reads would otherwise fill the memory with its answers. */
  private void updateReading() {
    connection.channel().config().setAutoRead(connection.channel().isWritable() && !awaitingAudit);
  }

  private void slowIfFlooding() {
    if (!awaitingAudit && connection.mustWaitForAudit()) {
      awaitingAudit = true;
      updateReading();
      connection.afterAuditWait(
          () -> {
            awaitingAudit = false;
            updateReading();
          });
    }
  }

  private void record(Refused why) {
    slowIfFlooding();
    connection.sawRequest();
    connection.dispatcher().refuse(connectionInfo, null, why, null);
  }

  private void requestEnded() {
    if (--openRequests == 0) {
      awaitRequest();
    }
    if (!recount()) {
      connection.loop().execute(this::endIfOutOfRoom); // The caller is in mid-write.
    }
  }

  private void awaitRequest() {
    connection.setDeadline(
        connection.limits().keepAliveTimeout(),
        () -> {
          connection.setDeadline(Linger.TIME, connection::drop);
          connection.channel().close();
        });
  }

  /** In two steps (RFC 9113, 6.8), so that a request that crosses the first GOAWAY is served. */
  @SuppressWarnings("FutureReturnValueIgnored") // The drain's deadline ends a failed close.
  private void drain() {
    endpoint.goAway(Integer.MAX_VALUE);
    connection.onDrain(
        () -> {
          endpoint.goAway(endpoint.connection().remote().lastStreamCreated());
          connection.channel().close(); // Waits for the open streams.
        });
  }
}
