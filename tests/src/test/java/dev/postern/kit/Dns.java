package dev.postern.kit;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.handler.codec.dns.DatagramDnsQuery;
import io.netty.handler.codec.dns.DatagramDnsQueryDecoder;
import io.netty.handler.codec.dns.DatagramDnsResponse;
import io.netty.handler.codec.dns.DatagramDnsResponseEncoder;
import io.netty.handler.codec.dns.DefaultDnsRawRecord;
import io.netty.handler.codec.dns.DnsQuestion;
import io.netty.handler.codec.dns.DnsRecordType;
import io.netty.handler.codec.dns.DnsResponseCode;
import io.netty.handler.codec.dns.DnsSection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** A name server that remembers its questions. It can only answer with loopback addresses. */
public final class Dns implements AutoCloseable {
  private final Map<String, List<String>> addresses = new ConcurrentHashMap<>();
  private final Map<String, List<String>> afterFirst = new ConcurrentHashMap<>();
  private final List<String> asked = new CopyOnWriteArrayList<>();
  private final List<String> ignored = new CopyOnWriteArrayList<>();
  private final Map<String, CompletableFuture<Void>> held = new ConcurrentHashMap<>();
  private final Channel channel;

  Dns() {
    var responder =
        new SimpleChannelInboundHandler<DatagramDnsQuery>() {
          @Override
          protected void channelRead0(ChannelHandlerContext context, DatagramDnsQuery query) {
            DnsQuestion question = query.recordAt(DnsSection.QUESTION);
            if (!ignored.contains(question.name())) {
              DatagramDnsResponse response = answer(query);
              held.getOrDefault(
                      question.name() + question.type().name(),
                      CompletableFuture.completedFuture(null))
                  .thenRun(() -> context.writeAndFlush(response));
            }
          }
        };
    channel =
        new Bootstrap()
            .group(Loopback.LOOPS)
            .channel(NioDatagramChannel.class)
            .handler(
                Loopback.initializer(
                    pipeline ->
                        pipeline.addLast(
                            new DatagramDnsQueryDecoder(),
                            new DatagramDnsResponseEncoder(),
                            responder)))
            .bind(Loopback.port(0))
            .syncUninterruptibly()
            .channel();
  }

  public void answers(String host, String... literals) {
    addresses.put(host, List.of(literals));
  }

  /** Gives the present answer once more, and this one ever after. */
  public void changesAfterOneAnswer(String host, String... ipv4) {
    afterFirst.put(host, List.of(ipv4));
  }

  /** Leaves every question about this name unanswered. */
  public void ignores(String host) {
    ignored.add(host + ".");
  }

  /** Holds back the answers of one type, A or AAAA, until the result is run. */
  public Runnable holds(String host, String type) {
    var release = new CompletableFuture<Void>();
    held.put(host + "." + type, release);
    return () -> release.complete(null);
  }

  public List<String> namesAsked() {
    return List.copyOf(asked);
  }

  public int port() {
    return Loopback.portOf(channel);
  }

  private DatagramDnsResponse answer(DatagramDnsQuery query) {
    DnsQuestion question = query.recordAt(DnsSection.QUESTION);
    String host = question.name().toLowerCase(Locale.ROOT).replaceFirst("\\.$", "");
    asked.add(host);
    var response = new DatagramDnsResponse(query.recipient(), query.sender(), query.id());
    response.addRecord(DnsSection.QUESTION, question);
    if (!addresses.containsKey(host)) {
      response.setCode(DnsResponseCode.NXDOMAIN);
      return response;
    }
    for (String address : addresses.get(host)) {
      DnsRecordType type = address.contains(":") ? DnsRecordType.AAAA : DnsRecordType.A;
      if (type.equals(question.type())) {
        ByteBuf bytes = Unpooled.wrappedBuffer(Loopback.at(address, 0).getAddress().getAddress());
        response.addRecord(
            DnsSection.ANSWER, new DefaultDnsRawRecord(question.name(), type, 0, bytes));
      }
    }
    if (question.type().equals(DnsRecordType.A)) {
      addresses.put(host, afterFirst.getOrDefault(host, addresses.get(host)));
    }
    return response;
  }

  @Override
  public void close() {
    channel.close().syncUninterruptibly();
  }
}
