package dev.postern.kubernetes.injector;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.Listeners;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.channel.socket.SocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.flow.FlowControlHandler;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.timeout.ReadTimeoutHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.GlobalEventExecutor;
import java.net.InetSocketAddress;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * HTTPS for {@link Admission}. Decisions wait for the API server, so they run off the event loop.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A failed write or close ends the connection.
final class WebhookServer {
  /** The API server takes objects of 3 MiB, and an update brings two. */
  private static final int MAX_BODY_BYTES = 7 << 20;

  /** Longer than the API server's idle timeout, so that the API server closes first. */
  private static final int IDLE_SECONDS = 120;

  private static final int WORKERS = 16;
  private static final int MAX_CONNECTIONS = 1024;
  private static final int DRAIN_SECONDS = 15;

  private final Admission admission;
  private final Supplier<SslContext> tls;
  private final ChannelGroup connections = new DefaultChannelGroup(GlobalEventExecutor.INSTANCE);
  private final ThreadPoolExecutor workers =
      new ThreadPoolExecutor(
          WORKERS,
          WORKERS,
          0,
          TimeUnit.SECONDS,
          new ArrayBlockingQueue<>(MAX_CONNECTIONS),
          new DefaultThreadFactory("admission", true));
  private final Channel listener;
  private volatile boolean draining;

  WebhookServer(
      EventLoopGroup loops,
      InetSocketAddress address,
      Supplier<SslContext> tls,
      Admission admission)
      throws Misconfigured {
    this.admission = admission;
    this.tls = tls;
    listener = Listeners.bind(loops, address, "listen", this::accept);
  }

  InetSocketAddress address() {
    return (InetSocketAddress) listener.localAddress();
  }

  boolean isDraining() {
    return draining;
  }

  /** Answers every review that has begun. */
  void drain() {
    draining = true;
    listener.close().awaitUninterruptibly();
    connections.forEach(channel -> channel.pipeline().fireUserEventTriggered(Signal.DRAIN));
    connections.newCloseFuture().awaitUninterruptibly(DRAIN_SECONDS, TimeUnit.SECONDS);
    workers.shutdownNow();
  }

  private void accept(SocketChannel channel) {
    if (connections.size() >= MAX_CONNECTIONS) {
      channel.close();
      return;
    }
    connections.add(channel);
    Reviews reviews = new Reviews();
    channel
        .pipeline()
        .addLast(
            tls.get().newHandler(channel.alloc()),
            new ReadTimeoutHandler(IDLE_SECONDS),
            new HttpServerCodec(),
            new HttpObjectAggregator(MAX_BODY_BYTES, true) {
              @Override
              public void channelRead(ChannelHandlerContext ctx, Object part) throws Exception {
                reviews.busy = true;
                super.channelRead(ctx, part);
              }
            },
            new FlowControlHandler(),
            reviews);
  }

  private enum Signal {
    DRAIN
  }

  /** One connection's requests, one at a time. */
  private final class Reviews extends SimpleChannelInboundHandler<FullHttpRequest> {
    private boolean busy;

    @Override
    protected void channelRead0(ChannelHandlerContext ctx, FullHttpRequest request) {
      ctx.channel().config().setAutoRead(false);
      String route = request.uri().split("\\?", -1)[0];
      if (request.decoderResult().isFailure()) {
        fail(ctx, HttpResponseStatus.BAD_REQUEST, "bad request");
      } else if (!admission.serves(route)) {
        fail(ctx, HttpResponseStatus.NOT_FOUND, "no such webhook");
      } else if (!request.method().equals(HttpMethod.POST)) {
        fail(ctx, HttpResponseStatus.METHOD_NOT_ALLOWED, "POST an AdmissionReview");
      } else {
        byte[] body = ByteBufUtil.getBytes(request.content());
        boolean keepAlive = HttpUtil.isKeepAlive(request);
        try {
          workers.execute(() -> review(ctx, route, body, keepAlive));
        } catch (RejectedExecutionException e) {
          fail(ctx, HttpResponseStatus.SERVICE_UNAVAILABLE, "too many reviews at once");
        }
      }
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
      if (event == Signal.DRAIN && !busy) {
        ctx.close();
      }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
      ctx.close();
    }

    private void review(ChannelHandlerContext ctx, String route, byte[] body, boolean keepAlive) {
      try {
        String answer = admission.answer(route, body).toString();
        ctx.executor()
            .execute(
                () ->
                    send(
                        ctx,
                        HttpResponseStatus.OK,
                        "application/json",
                        answer,
                        keepAlive && !draining));
      } catch (Refused e) {
        ctx.executor().execute(() -> fail(ctx, HttpResponseStatus.BAD_REQUEST, e.detail()));
      }
    }

    private void fail(ChannelHandlerContext ctx, HttpResponseStatus status, String why) {
      send(ctx, status, "text/plain; charset=utf-8", why + "\n", false);
    }

    private void send(
        ChannelHandlerContext ctx,
        HttpResponseStatus status,
        String type,
        String body,
        boolean keepAlive) {
      FullHttpResponse response =
          new DefaultFullHttpResponse(
              HttpVersion.HTTP_1_1, status, Unpooled.wrappedBuffer(body.getBytes(UTF_8)));
      response
          .headers()
          .set("Content-Type", type)
          .setInt("Content-Length", response.content().readableBytes());
      HttpUtil.setKeepAlive(response, keepAlive);
      ctx.writeAndFlush(response)
          .addListener(
              written -> {
                if (written.isSuccess() && keepAlive && !draining) {
                  busy = false;
                  ctx.channel().config().setAutoRead(true);
                } else {
                  ctx.close();
                }
              });
    }
  }
}
