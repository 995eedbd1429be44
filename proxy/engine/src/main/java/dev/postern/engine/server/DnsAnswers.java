package dev.postern.engine.server;

import dev.postern.engine.metrics.Metrics;
import dev.postern.engine.metrics.Metrics.DnsResult;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandler.Sharable;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.SocketChannel;
import io.netty.handler.codec.dns.DatagramDnsQuery;
import io.netty.handler.codec.dns.DatagramDnsResponse;
import io.netty.handler.codec.dns.DefaultDnsRawRecord;
import io.netty.handler.codec.dns.DefaultDnsResponse;
import io.netty.handler.codec.dns.DnsOpCode;
import io.netty.handler.codec.dns.DnsQuery;
import io.netty.handler.codec.dns.DnsQuestion;
import io.netty.handler.codec.dns.DnsRecord;
import io.netty.handler.codec.dns.DnsRecordType;
import io.netty.handler.codec.dns.DnsResponse;
import io.netty.handler.codec.dns.DnsResponseCode;
import io.netty.handler.codec.dns.DnsSection;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.util.List;
import java.util.function.Predicate;

/**
 * Gives every name the same addresses. A denied name gets them too: its client then connects, and
 * reads why it is denied.
 */
@Sharable
final class DnsAnswers extends SimpleChannelInboundHandler<DnsQuery> {
  private static final int TTL_SECONDS = 30;

  private final List<InetAddress> addresses;
  private final Predicate<InetAddress> mayHear;
  private final Metrics metrics;

  /** {@code mayHear} judges a datagram's sender, which may be forged to carry the name outside. */
  DnsAnswers(List<InetAddress> addresses, Predicate<InetAddress> mayHear, Metrics metrics) {
    this.addresses = addresses;
    this.mayHear = mayHear;
    this.metrics = metrics;
  }

  @Override
  protected void channelRead0(ChannelHandlerContext ctx, DnsQuery query) {
    if (!ctx.channel().isWritable()
        || (query instanceof DatagramDnsQuery from && !mayHear.test(from.sender().getAddress()))) {
      drop(ctx);
      return;
    }
    DnsResponse response =
        query instanceof DatagramDnsQuery datagram
            ? new DatagramDnsResponse(null, datagram.sender(), query.id(), query.opCode())
            : new DefaultDnsResponse(query.id(), query.opCode());
    // Stub resolvers take an empty answer with neither of the last two for a referral.
    response
        .setRecursionDesired(query.isRecursionDesired())
        .setAuthoritativeAnswer(true)
        .setRecursionAvailable(true);
    metrics.dnsQuery(answer(query, response));
    ctx.writeAndFlush(response);
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
    if (cause instanceof IOException) {
      hangUp(ctx);
    } else {
      drop(ctx); // The decoder refuses responses as it does garbage.
    }
  }

  private DnsResult answer(DnsQuery query, DnsResponse response) {
    if (!query.opCode().equals(DnsOpCode.QUERY)) {
      response.setCode(DnsResponseCode.NOTIMP);
      return DnsResult.REFUSED;
    }
    if (query.count(DnsSection.QUESTION) != 1) {
      response.setCode(DnsResponseCode.FORMERR);
      return DnsResult.REFUSED;
    }
    DnsQuestion question = query.recordAt(DnsSection.QUESTION);
    response.addRecord(DnsSection.QUESTION, question);
    for (InetAddress address : addresses) {
      DnsRecordType type = address instanceof Inet4Address ? DnsRecordType.A : DnsRecordType.AAAA;
      if (question.type().equals(type) && question.dnsClass() == DnsRecord.CLASS_IN) {
        response.addRecord(
            DnsSection.ANSWER,
            new DefaultDnsRawRecord(
                question.name(), type, TTL_SECONDS, Unpooled.wrappedBuffer(address.getAddress())));
      }
    }
    return response.count(DnsSection.ANSWER) > 0 ? DnsResult.ANSWERED : DnsResult.EMPTY;
  }

  private void drop(ChannelHandlerContext ctx) {
    metrics.dnsQuery(DnsResult.DROPPED);
    hangUp(ctx);
  }

  private static void hangUp(ChannelHandlerContext ctx) {
    if (ctx.channel() instanceof SocketChannel) {
      ctx.close();
    }
  }
}
