package dev.postern.engine.server;

import dev.postern.core.net.Authority;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.Connect;
import dev.postern.engine.exchange.ConnectionInfo;
import dev.postern.engine.exchange.Exchange;
import dev.postern.engine.exchange.ReadinessCheck;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.Outbox;
import dev.postern.engine.http.RequestHead;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.ssl.SslCloseCompletionEvent;
import io.netty.util.ReferenceCountUtil;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** HTTP/1.1 from a sandbox, on the proxy port or inside a tunnel: one request at a time. */
final class Http1Connection extends ChannelInboundHandlerAdapter {
  private final Connection connection;
  private final ConnectionInfo connectionInfo;
  private final @Nullable ForwardedHeaders forwarded;
  private final RequestDecoder decoder;
  private final Outbox outbox;
  private @Nullable Http1ClientLeg current;
  private @Nullable Runnable afterConnectHead;
  private boolean headBegun;

  private Http1Connection(
      Connection connection, ConnectionInfo connectionInfo, @Nullable ForwardedHeaders forwarded) {
    this.forwarded = forwarded;
    this.connection = connection;
    this.connectionInfo = connectionInfo;
    this.decoder =
        new RequestDecoder(
            connection.limits(),
            connection.headerBudget(),
            this::awaitRestOfHead,
            connection.inputEnd()::checkAgain);
    this.outbox = new Outbox(connection.channel());
  }

  static Http1Connection on(Connection connection, ConnectionInfo connectionInfo) {
    return on(connection, connectionInfo, null);
  }

  static Http1Connection on(
      Connection connection, ConnectionInfo connectionInfo, @Nullable ForwardedHeaders forwarded) {
    Http1Connection http = new Http1Connection(connection, connectionInfo, forwarded);
    connection.channel().pipeline().addLast(http.decoder, http);
    connection.onDrain(http::closeIfIdle);
    connection.inputEnd().onReached(http::inputEnded, http.decoder::isHolding);
    // Clients open tunnels ahead of need, so a silent tunnel may wait longer than a new connection.
    connection.setDeadline(
        connectionInfo.tunnel() == null
            ? connection.limits().headerTimeout()
            : connection.limits().keepAliveTimeout(),
        connection::drop);
    return http;
  }

  /** Answers at once, and closes. */
  void refuseUnread(Refused why) {
    refuseUnread(connectionInfo, why);
  }

  private void refuseUnread(ConnectionInfo from, Refused why) {
    headBegun = false;
    connection.sawRequest();
    current = Http1ClientLeg.unread(connection, this, outbox);
    connection.dispatcher().refuse(from, null, why, current);
  }

  /** The current request and its response are both over. */
  void next() {
    current = null;
    connection.onDrain(this::closeIfIdle);
    connection.setDeadline(connection.limits().keepAliveTimeout(), connection.channel()::close);
    // Else a client that sends but never reads would fill the memory with its answers.
    if (!connection.channel().isWritable()) {
      outbox.whenSent(sent -> decoder.readNextRequest());
    } else if (connection.mustWaitForAudit()) {
      connection.afterAuditWait(decoder::readNextRequest);
    } else {
      decoder.readNextRequest();
    }
  }

  void switchToWebSocket() {
    decoder.passRawBytes();
  }

  @Override
  public void channelRead(ChannelHandlerContext ctx, Object message) {
    if (current == null && message instanceof HttpRequest request) {
      begin(request);
      ReferenceCountUtil.release(message);
    } else if (current != null && message instanceof HttpContent content) {
      Runnable connect = afterConnectHead;
      afterConnectHead = null;
      current.read(content);
      if (connect != null) {
        connect.run();
      }
    } else if (current != null && message instanceof ByteBuf frames) {
      current.readFrames(frames);
    } else {
      ReferenceCountUtil.release(message);
    }
  }

  private void begin(HttpRequest request) {
    headBegun = false;
    connection.clearDeadline();
    connection.sawRequest();
    ConnectionInfo from = connectionInfo;
    if (from.tunnel() == null) {
      String password =
          forwarded != null
              ? forwarded.tokenOf(request)
              : Http1Heads.proxyPassword(
                  request.headers().get(HttpHeaderNames.PROXY_AUTHORIZATION));
      from = connection.identify(from, password, this::refuseUnread);
      if (from == null) {
        return;
      }
    }
    Http1ClientLeg leg = new Http1ClientLeg(connection, this, outbox, request);
    RequestHead head;
    try {
      head = Http1Heads.read(request, connection.limits());
      head = forwarded == null ? head : forwarded.restore(head);
    } catch (Refused malformed) {
      refuseUnread(from, malformed);
      return;
    }
    current = leg;
    if (head.method().equals("CONNECT") && connectionInfo.tunnel() == null) {
      connect(from, head, leg);
    } else if (ReadinessCheck.isAskedBy(connection.dispatcher(), from, head)) {
      ReadinessCheck.answer(connection.dispatcher(), from.source(), leg);
    } else {
      Exchange exchange = connection.dispatcher().request(from, head, leg);
      leg.listen(exchange.upload());
      exchange.start();
    }
  }

  private void connect(ConnectionInfo from, RequestHead head, Http1ClientLeg leg) {
    Authority target;
    try {
      target = Connect.targetOf(head);
    } catch (Refused malformed) {
      connection.dispatcher().refuse(from, head, malformed, leg);
      return;
    }
    Connect connect = connection.connect(from, head, target, new ConnectResponder(from, leg));
    // Not yet: the decoder has one more message for this handler.
    afterConnectHead = connect::start;
  }

  private void awaitRestOfHead() {
    if (current == null) {
      headBegun = true;
      connection.setDeadline(
          connection.limits().headerTimeout(),
          () -> refuseUnread(Refused.badRequest("The headers came too slowly.")));
    }
  }

  /** Whole requests are still answered. One that is not whole never will be, and is aborted. */
  private void inputEnded() {
    if (decoder.isHolding()) {
      connection.inputEnd().keepUnread(decoder.heldBytes());
      if (current != null) {
        current.halfClosed();
      }
    } else if (current == null) {
      outbox.whenSent(sent -> connection.channel().close());
    } else {
      outbox.whenSent(sent -> connection.drop());
    }
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
    if (event instanceof SslCloseCompletionEvent closure && closure.isSuccess()) {
      connection.inputEnd().reached();
    }
  }

  private void closeIfIdle() {
    if (current == null && !headBegun) {
      outbox.whenSent(sent -> connection.channel().close());
    }
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext ctx) {
    if (current != null && ctx.channel().isWritable()) {
      current.writable();
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext ctx) {
    if (current != null) {
      current.closed();
    } else if (headBegun) {
      connection.sawRequest();
      Refused why = Refused.badRequest("The request was cut short.");
      connection.dispatcher().refuse(connectionInfo, null, why, null);
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
    connection.failed(cause);
  }

  private final class ConnectResponder extends AbstractTunnelResponder {
    private final ClientLeg leg;

    ConnectResponder(ConnectionInfo from, ClientLeg leg) {
      super(Http1Connection.this.connection, from, decoder);
      this.leg = leg;
    }

    @Override
    protected void sayYes() {
      outbox.write(
          ByteBufUtil.writeAscii(
              connection.channel().alloc(), "HTTP/1.1 200 Connection established\r\n\r\n"));
      connection.channel().flush();
      connection.channel().pipeline().remove(Http1Connection.this);
    }

    /** Only a 407 makes tools send their proxy password. */
    @Override
    public boolean refusesOutright(Refused why, Authority target) {
      return why.status() == 407;
    }

    @Override
    public void refuse(Refused why, Consumer<ClientLeg> inHttp) {
      inHttp.accept(leg);
    }
  }
}
