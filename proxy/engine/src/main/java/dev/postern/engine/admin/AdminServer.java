package dev.postern.engine.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.Descriptors;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.http.AcceptLimit;
import dev.postern.engine.http.Listeners;
import dev.postern.engine.metrics.Metrics;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.timeout.ReadTimeoutHandler;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;

/** Serves {@code /healthz}, {@code /readyz} and {@code /metrics}, one request to a connection. */
public final class AdminServer extends SimpleChannelInboundHandler<HttpObject> {
  private static final int TIMEOUT_SECONDS = 10;
  private static final int MAX_CONNECTIONS = Descriptors.OF_PROCESS.sideConnections();

  private final Supplier<byte[]> metrics;
  private final Supplier<Optional<String>> whyNotReady;

  private AdminServer(Supplier<byte[]> metrics, Supplier<Optional<String>> whyNotReady) {
    this.metrics = metrics;
    this.whyNotReady = whyNotReady;
  }

  /** Listens until the loops are shut down, and returns the address that was bound. */
  public static InetSocketAddress listen(
      EventLoopGroup loops,
      InetSocketAddress address,
      Supplier<byte[]> metrics,
      Supplier<Optional<String>> whyNotReady)
      throws Misconfigured {
    Queue<Channel> open = new ConcurrentLinkedQueue<>();
    return (InetSocketAddress)
        Listeners.bind(
                loops,
                address,
                "admin",
                new AcceptLimit(MAX_CONNECTIONS + Descriptors.IN_TRANSIT),
                channel -> {
                  makeRoom(open, channel);
                  channel
                      .pipeline()
                      .addLast(
                          new ReadTimeoutHandler(TIMEOUT_SECONDS),
                          new HttpServerCodec(),
                          new AdminServer(metrics, whyNotReady));
                })
            .localAddress();
  }

  /**
   * Closes the oldest connection at the limit, so idle ones cannot block probes or use up sockets.
   */
  private static void makeRoom(Queue<Channel> open, Channel newest) {
    open.add(newest);
    newest.closeFuture().addListener(closed -> open.remove(newest));
    Channel oldest = open.size() > MAX_CONNECTIONS ? open.poll() : null;
    if (oldest != null) {
      oldest.close();
    }
  }

  @Override
  protected void channelRead0(ChannelHandlerContext ctx, HttpObject message) {
    if (message instanceof HttpRequest request) {
      ctx.channel().config().setAutoRead(false);
      ctx.writeAndFlush(answer(request)).addListener(ChannelFutureListener.CLOSE);
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
    ctx.close();
  }

  private FullHttpResponse answer(HttpRequest request) {
    if (request.decoderResult().isFailure()) {
      return text(HttpResponseStatus.BAD_REQUEST, "bad request");
    }
    if (!request.method().equals(HttpMethod.GET) && !request.method().equals(HttpMethod.HEAD)) {
      FullHttpResponse response = text(HttpResponseStatus.METHOD_NOT_ALLOWED, "GET only");
      response.headers().set("Allow", "GET, HEAD");
      return response;
    }
    return switch (request.uri().split("\\?", -1)[0]) {
      case "/healthz" -> text(HttpResponseStatus.OK, "ok");
      case "/readyz" ->
          whyNotReady
              .get()
              .map(why -> text(HttpResponseStatus.SERVICE_UNAVAILABLE, why))
              .orElseGet(() -> text(HttpResponseStatus.OK, "ok"));
      case "/metrics" -> response(HttpResponseStatus.OK, Metrics.CONTENT_TYPE, metrics.get());
      default -> text(HttpResponseStatus.NOT_FOUND, "try /healthz, /readyz or /metrics");
    };
  }

  private static FullHttpResponse text(HttpResponseStatus status, String line) {
    return response(status, "text/plain; charset=utf-8", (line + "\n").getBytes(UTF_8));
  }

  private static FullHttpResponse response(HttpResponseStatus status, String type, byte[] body) {
    FullHttpResponse response =
        new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, status, Unpooled.wrappedBuffer(body));
    response
        .headers()
        .set("Content-Type", type)
        .setInt("Content-Length", body.length)
        .set("Connection", "close");
    return response;
  }
}
