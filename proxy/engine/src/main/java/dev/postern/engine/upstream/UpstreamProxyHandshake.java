package dev.postern.engine.upstream;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Limits;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.Http1Writer;
import dev.postern.engine.http.Outbox;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.concurrent.Future;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Sends CONNECT to the upstream proxy and reads the head of its answer. An HTTP decoder would take
 * what follows for a body if the head states a length, and a tunnel's first bytes would be lost.
 */
final class UpstreamProxyHandshake extends ByteToMessageDecoder {
  private static final Pattern STATUS_LINE = Pattern.compile("HTTP/1\\.[01] ([1-5]\\d\\d)\\s");

  private final Channel channel;
  private final UpstreamProxy upstreamProxy;
  private final Authority target;
  private final CompletableFuture<Channel> result = new CompletableFuture<>();
  private int room;
  private int status;

  private UpstreamProxyHandshake(
      Channel channel, UpstreamProxy upstreamProxy, Authority target, int room) {
    this.channel = channel;
    this.upstreamProxy = upstreamProxy;
    this.target = target;
    this.room = room;
  }

  /** Completes on the loop. Handlers added at that moment get every byte of the tunnel. */
  static CompletableFuture<Channel> connect(
      Channel channel, UpstreamProxy upstreamProxy, Authority target, Limits limits) {
    var handshake =
        new UpstreamProxyHandshake(channel, upstreamProxy, target, limits.maxHeaderBytes());
    // The timeout covers the upstream proxy's own lookup and connection.
    long patience = limits.dnsTimeout().plus(limits.connectTimeout()).toMillis();
    Future<?> deadline =
        channel.eventLoop().schedule(handshake::timeOut, patience, TimeUnit.MILLISECONDS);
    handshake.result.whenComplete((open, failure) -> deadline.cancel(false));
    channel.pipeline().addLast(handshake);
    HttpHeaders headers = new DefaultHttpHeaders().add("Host", target.toString());
    upstreamProxy.addLogin(headers);
    new Http1Writer(new Outbox(channel)).request("CONNECT", target.toString(), headers, false);
    channel.flush();
    return handshake.result;
  }

  @Override
  protected void decode(ChannelHandlerContext ctx, ByteBuf in, List<Object> out) {
    int length = in.bytesBefore((byte) '\n') + 1;
    if (result.isDone()) {
      in.skipBytes(in.readableBytes());
    } else if ((length == 0 ? in.readableBytes() : length) > room) {
      fail(UpstreamProxy.failure("sent an answer that is too long."));
    } else if (length > 0) {
      room -= length;
      readLine(ctx, in.readCharSequence(length, ISO_8859_1).toString());
    }
  }

  private void readLine(ChannelHandlerContext ctx, String line) {
    if (status == 0) {
      readStatus(line);
    } else if (line.equals("\r\n") || line.equals("\n")) {
      if (status < 200) {
        status = 0;
      } else {
        // In this order, since removal hands the bytes that are left to the next handler.
        result.complete(channel);
        ctx.pipeline().remove(this);
      }
    }
  }

  private void readStatus(String line) {
    Matcher start = STATUS_LINE.matcher(line);
    if (!start.lookingAt()) {
      fail(UpstreamProxy.failure("sent an answer that is not HTTP."));
      return;
    }
    status = Integer.parseInt(start.group(1));
    if (status >= 300) {
      fail(upstreamProxy.refusal(target, status));
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext ctx) throws Exception {
    super.channelInactive(ctx);
    fail(UpstreamProxy.failure("closed the connection without an answer."));
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
    fail(UpstreamProxy.failure("broke the connection."));
  }

  private void timeOut() {
    fail(
        new Refused(
            Reason.UPSTREAM_TIMEOUT,
            "The network's upstream proxy did not connect to " + target + " in time."));
  }

  private void fail(Refused why) {
    result.completeExceptionally(why);
    channel.close();
  }
}
