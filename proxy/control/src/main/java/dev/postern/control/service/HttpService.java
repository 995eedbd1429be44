package dev.postern.control.service;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.control.live.ControlException;
import dev.postern.control.live.ControlJson;
import dev.postern.core.net.Sha256;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.util.concurrent.Future;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers small HTTP requests, one to a connection, on a thread that may block. */
public final class HttpService extends SimpleChannelInboundHandler<FullHttpRequest> {
  private static final Logger LOG = LoggerFactory.getLogger(HttpService.class);
  private static final int MAX_REQUEST_BYTES = 64 * 1024;
  private static final int TIMEOUT_SECONDS = 30;

  /** The status and the text of an answer. */
  public record Reply(int status, String contentType, String body) {
    public static Reply json(int status, String body) {
      return new Reply(status, "application/json", body);
    }

    public static Reply of(ControlException failure) {
      return json(
          failure.status(),
          ControlJson.write(Map.of("error", String.valueOf(failure.getMessage()))));
    }
  }

  public interface Handler {
    Reply answer(FullHttpRequest request) throws ControlException;
  }

  private final Handler handler;
  private boolean answered;

  private HttpService(Handler handler) {
    this.handler = handler;
  }

  public static void serve(Channel channel, Handler handler) {
    Future<?> deadline =
        channel.eventLoop().schedule(() -> channel.close(), TIMEOUT_SECONDS, TimeUnit.SECONDS);
    channel.closeFuture().addListener(closed -> deadline.cancel(false));
    channel
        .pipeline()
        .addLast(
            new HttpServerCodec(),
            new HttpObjectAggregator(MAX_REQUEST_BYTES),
            new HttpService(handler));
  }

  /** Whether the request bears the token with this hash. A hash's timing confirms no guess. */
  public static boolean bears(FullHttpRequest request, String tokenSha256) {
    String header = request.headers().get(HttpHeaderNames.AUTHORIZATION, "");
    return header.regionMatches(true, 0, "Bearer ", 0, 7)
        && Sha256.hex(header.substring(7).getBytes(UTF_8)).equals(tokenSha256);
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, FullHttpRequest request) {
    if (answered) {
      return;
    }
    answered = true;
    Reply reply = answer(request);
    FullHttpResponse response =
        new DefaultFullHttpResponse(
            HttpVersion.HTTP_1_1,
            HttpResponseStatus.valueOf(reply.status()),
            Unpooled.copiedBuffer(reply.body(), UTF_8));
    response
        .headers()
        .set("Content-Type", reply.contentType())
        .setInt("Content-Length", response.content().readableBytes())
        .set("Connection", "close")
        .set("Cache-Control", "no-store")
        .set("Referrer-Policy", "no-referrer")
        .set("X-Content-Type-Options", "nosniff")
        .set("X-Frame-Options", "DENY")
        .set("Cross-Origin-Opener-Policy", "same-origin")
        .set("Cross-Origin-Resource-Policy", "same-origin");
    context.channel().writeAndFlush(response).addListener(ChannelFutureListener.CLOSE);
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    context.close();
  }

  private Reply answer(FullHttpRequest request) {
    try {
      if (request.decoderResult().isFailure()
          || !request.uri().matches("/([!-$&-~]|%\\p{XDigit}{2})*+")) {
        throw ControlException.invalid("the request is malformed");
      }
      return handler.answer(request);
    } catch (ControlException failure) {
      return Reply.of(failure);
    } catch (RuntimeException bug) {
      LOG.error("A call of the control API failed", bug);
      return Reply.of(new ControlException(500, "Postern failed; see its log"));
    }
  }
}
