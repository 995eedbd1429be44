package dev.postern.app.training;

import static io.netty.handler.codec.http.HttpVersion.HTTP_1_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.Host;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.Listeners;
import dev.postern.engine.http.Transport;
import dev.postern.engine.tls.AlpnOffer;
import dev.postern.engine.tls.LeafCertificateCache;
import dev.postern.engine.tls.LocalCa;
import dev.postern.engine.tls.TrustFiles;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpContentCompressor;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.QueryStringDecoder;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import io.netty.handler.ssl.AbstractSniHandler;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.NetUtil;
import io.netty.util.concurrent.Future;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Clock;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import javax.net.ssl.SSLEngine;

/** An HTTPS server on loopback. It speaks HTTP/2 as {@code h2.test}, and HTTP/1.1 as any other. */
final class TrainingOrigin implements AutoCloseable {
  private static final byte[] RECORD =
      "{\"id\":\"k3x9 q7\",\"text\":\"a\\nb%20c\"},".getBytes(UTF_8);

  private final EventLoopGroup loops = Transport.newLoops("origin", 1);
  private final int port;

  /** Its CA goes in {@code folder}. */
  TrainingOrigin(Path folder) throws Misconfigured {
    LeafCertificateCache leaves =
        new LeafCertificateCache(
            LocalCa.open(null, null, new TrustFiles(folder)), Clock.systemUTC());
    Channel listener =
        Listeners.bind(
            loops,
            new InetSocketAddress(NetUtil.LOCALHOST4, 0),
            "the training",
            channel -> channel.pipeline().addLast(new ByName(leaves)));
    port = ((InetSocketAddress) listener.localAddress()).getPort();
  }

  int port() {
    return port;
  }

  @Override
  public void close() {
    loops.shutdownGracefully();
  }

  private static ChannelInitializer<Channel> each(Consumer<Channel> setUp) {
    return new ChannelInitializer<>() {
      @Override
      protected void initChannel(Channel channel) {
        setUp.accept(channel);
      }
    };
  }

  private static void answer(Channel channel, ChannelHandler codec) {
    channel
        .pipeline()
        .addLast(
            codec, new HttpContentCompressor(), new HttpObjectAggregator(1 << 20), new Responder());
  }

  private static final class ByName extends AbstractSniHandler<SSLEngine> {
    private final LeafCertificateCache leaves;

    ByName(LeafCertificateCache leaves) {
      this.leaves = leaves;
    }

    @Override
    protected Future<SSLEngine> lookup(ChannelHandlerContext context, String name) throws Refused {
      AlpnOffer offer = new AlpnOffer(Host.parse(name), name.equals("h2.test"));
      return context.executor().newSucceededFuture(leaves.engine(offer, context.alloc()).join());
    }

    @Override
    protected void onLookupComplete(
        ChannelHandlerContext context, String name, Future<SSLEngine> engine) {
      context.pipeline().replace(this, "tls", new SslHandler(engine.getNow()));
      if (name.equals("h2.test")) {
        context
            .pipeline()
            .addLast(
                Http2FrameCodecBuilder.forServer().build(),
                new Http2MultiplexHandler(
                    each(stream -> answer(stream, new Http2StreamFrameToHttpObjectCodec(true)))));
      } else {
        answer(context.channel(), new HttpServerCodec());
      }
    }
  }

  /** The path is the number of records to send. */
  private static final class Responder extends SimpleChannelInboundHandler<FullHttpRequest> {
    @Override
    protected void channelRead0(ChannelHandlerContext context, FullHttpRequest request) {
      int records = Integer.parseInt(new QueryStringDecoder(request.uri()).path().substring(1));
      FullHttpResponse response = new DefaultFullHttpResponse(HTTP_1_1, HttpResponseStatus.OK);
      IntStream.range(0, records).forEach(i -> response.content().writeBytes(RECORD));
      response.headers().set("Content-Type", "application/json").set("Connection", "keep-alive");
      if (request.method().equals(HttpMethod.POST)) {
        HttpUtil.setTransferEncodingChunked(response, true);
      } else {
        HttpUtil.setContentLength(response, response.content().readableBytes());
      }
      context.writeAndFlush(response);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      context.close();
    }
  }
}
