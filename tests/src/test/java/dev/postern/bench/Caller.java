package dev.postern.bench;

import dev.postern.kit.Sandbox;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2StreamChannelBootstrap;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.OpenSslContext;
import io.netty.handler.ssl.OpenSslContextOption;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import io.netty.util.NetUtil;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.zip.CRC32C;

/** Opens tunnels with a full, verified handshake, and checks every response's status and bytes. */
final class Caller {
  private static final EventLoopGroup LOOP =
      new MultiThreadIoEventLoopGroup(
          1, new DefaultThreadFactory("load", true), NioIoHandler.newFactory());

  private final Rig rig;
  private final boolean http2;
  private final SslContext tls;

  Caller(Rig rig, boolean http2) throws IOException {
    this.rig = rig;
    this.http2 = http2;
    tls =
        SslContextBuilder.forClient()
            .sslProvider(SslProvider.OPENSSL)
            .protocols("TLSv1.3")
            // Or the peers on BoringSSL alone would pay for a post-quantum key exchange.
            .option(OpenSslContextOption.GROUPS, new String[] {"X25519"})
            .trustManager(rig.folder.resolve("ca.crt").toFile())
            .endpointIdentificationAlgorithm("HTTPS")
            .applicationProtocolConfig(
                new ApplicationProtocolConfig(
                    ApplicationProtocolConfig.Protocol.ALPN,
                    ApplicationProtocolConfig.SelectorFailureBehavior.NO_ADVERTISE,
                    ApplicationProtocolConfig.SelectedListenerFailureBehavior.ACCEPT,
                    http2 ? "h2" : "http/1.1"))
            .build();
    ((OpenSslContext) tls).sessionContext().setSessionCacheEnabled(false);
  }

  CompletableFuture<Line> open(Peer peer, String host, int client) {
    Line line = new Line(host, peer.signs());
    new Bootstrap()
        .group(LOOP)
        .channel(NioSocketChannel.class)
        .handler(line.new Opening(peer))
        .connect(address(1, peer.port()), address(client, 0))
        .addListener(done -> line.failIf(done.cause()));
    return line.opened;
  }

  private static InetSocketAddress address(int last, int port) {
    return new InetSocketAddress(
        NetUtil.createInetAddressFromIpAddressString("127.0.0." + last), port);
  }

  /** One tunnel. */
  final class Line {
    private final CompletableFuture<Line> opened = new CompletableFuture<>();
    private final String host;
    private final String authority;
    private final boolean signs;
    private final Check check = new Check();
    private Channel channel;

    private Line(String host, boolean signs) {
      this.signs = signs;
      this.host = host;
      this.authority = host + ":" + rig.originPort;
    }

    CompletableFuture<Void> get(Rig.Body body) {
      return send(
          new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, body.path()), body);
    }

    CompletableFuture<Void> post(byte[] json, Rig.Body answer) {
      var request =
          new DefaultFullHttpRequest(
              HttpVersion.HTTP_1_1, HttpMethod.POST, answer.path(), Unpooled.wrappedBuffer(json));
      request.headers().set("Content-Type", "application/json").set("Content-Length", json.length);
      return send(request, answer);
    }

    private CompletableFuture<Void> send(DefaultFullHttpRequest request, Rig.Body body) {
      request.headers().set("Host", authority).set("User-Agent", "bench").set("Accept", "*/*");
      if (signs) {
        request
            .headers()
            .set("Authorization", Rig.PLACEHOLDER_SIGNATURE)
            .set("X-Amz-Date", "20300101T000000Z")
            .set("X-Amz-Content-SHA256", "UNSIGNED-PAYLOAD");
      }
      Check own = http2 ? new Check() : check;
      CompletableFuture<Void> done = own.expect(body);
      if (http2) {
        var opening = new Http2StreamChannelBootstrap(channel).open();
        opening.addListener(
            unused -> {
              opening.get().pipeline().addLast(new Http2StreamFrameToHttpObjectCodec(false), own);
              opening.get().writeAndFlush(request);
            });
      } else {
        channel.writeAndFlush(request);
      }
      return done;
    }

    void close() {
      channel.close();
    }

    private void failIf(Throwable cause) {
      if (cause != null) {
        opened.completeExceptionally(cause);
      }
    }

    private void secure() {
      SslHandler handler = tls.newHandler(channel.alloc(), host, rig.originPort);
      channel.pipeline().addLast(handler);
      if (http2) {
        channel
            .pipeline()
            .addLast(
                Http2FrameCodecBuilder.forClient().build(),
                new Http2MultiplexHandler(new ChannelInboundHandlerAdapter()));
      } else {
        channel.pipeline().addLast(new HttpClientCodec(4096, 8192, 1 << 20), check);
      }
      handler
          .handshakeFuture()
          .addListener(
              done -> {
                failIf(done.cause());
                channel.eventLoop().execute(() -> opened.complete(this));
              });
    }

    private final class Opening extends ByteToMessageDecoder {
      private final Peer peer;

      Opening(Peer peer) {
        this.peer = peer;
      }

      @Override
      public void channelActive(ChannelHandlerContext ctx) {
        channel = ctx.channel();
        if (peer.isReverse()) {
          ctx.pipeline().remove(this);
          secure();
        } else {
          String login =
              peer.password().isEmpty()
                  ? ""
                  : "Proxy-Authorization: " + Sandbox.basic("bench", peer.password()) + "\r\n";
          String connect =
              "CONNECT " + authority + " HTTP/1.1\r\nHost: " + authority + "\r\n" + login + "\r\n";
          ctx.writeAndFlush(ByteBufUtil.writeAscii(ctx.alloc(), connect));
        }
      }

      @Override
      public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        failIf(cause);
      }

      @Override
      protected void decode(ChannelHandlerContext ctx, ByteBuf in, List<Object> out) {
        String answer = in.toString(StandardCharsets.US_ASCII);
        if (answer.endsWith("\r\n\r\n")) {
          in.skipBytes(in.readableBytes());
          failIf(answer.startsWith(" 200", 8) ? null : new IOException(answer));
          ctx.pipeline().remove(this);
          secure();
        }
      }
    }
  }

  private static final class Check extends ChannelInboundHandlerAdapter {
    private final CRC32C checksum = new CRC32C();
    private CompletableFuture<Void> done = new CompletableFuture<>();
    private Rig.Body wanted;
    private int status;
    private long length;

    CompletableFuture<Void> expect(Rig.Body body) {
      wanted = body;
      length = 0;
      checksum.reset();
      done = new CompletableFuture<>();
      return done;
    }

    @Override
    public void channelRead(ChannelHandlerContext ctx, Object part) {
      if (part instanceof HttpResponse head) {
        status = head.status().code();
      }
      if (part instanceof HttpContent content) {
        length += content.content().readableBytes();
        checksum.update(content.content().nioBuffer());
      }
      ReferenceCountUtil.release(part);
      if (part instanceof LastHttpContent) {
        if (status == 200
            && length == wanted.length()
            && checksum.getValue() == wanted.checksum()) {
          done.complete(null);
        } else {
          done.completeExceptionally(
              new IOException("wrong response: status " + status + ", " + length + " bytes"));
        }
      }
    }

    @Override
    public void channelInactive(ChannelHandlerContext ctx) {
      if (!done.isDone()) {
        done.completeExceptionally(new IOException("closed before the response was whole"));
      }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
      done.completeExceptionally(cause);
    }
  }
}
