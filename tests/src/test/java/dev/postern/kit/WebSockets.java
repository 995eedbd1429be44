package dev.postern.kit;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.websocketx.CloseWebSocketFrame;
import io.netty.handler.codec.http.websocketx.TextWebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocketFrameAggregator;
import io.netty.handler.codec.http.websocketx.WebSocketServerHandshaker13;
import java.util.List;
import java.util.function.Function;

/** The origin's end of a WebSocket. */
final class WebSockets extends SimpleChannelInboundHandler<WebSocketFrame> {
  private static final int MAX_MESSAGE = 40 << 20;

  private final Function<String, List<String>> answers;

  private WebSockets(Function<String, List<String>> answers) {
    this.answers = answers;
  }

  static void accept(Head request, Channel channel, Function<String, List<String>> answers) {
    var upgrade = new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, "/");
    upgrade.headers().set(request.headers());
    channel.pipeline().addLast(new WebSocketFrameAggregator(MAX_MESSAGE), new WebSockets(answers));
    channel
        .eventLoop()
        .execute(
            () ->
                new WebSocketServerHandshaker13("", null, false, MAX_MESSAGE)
                    .handshake(channel, upgrade));
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, WebSocketFrame frame) {
    if (frame instanceof TextWebSocketFrame message) {
      answers
          .apply(message.text())
          .forEach(answer -> context.writeAndFlush(new TextWebSocketFrame(answer)));
    } else if (frame instanceof CloseWebSocketFrame) {
      context.writeAndFlush(frame.retain()).addListener(sent -> context.close());
    }
  }
}
