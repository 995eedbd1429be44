package dev.postern.engine.server;

import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.identity.Evidence;
import dev.postern.core.net.AddressClass;
import dev.postern.core.net.Descriptors;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.http.AcceptLimit;
import dev.postern.engine.http.Listeners;
import dev.postern.engine.http.Transport;
import dev.postern.engine.metrics.Metrics;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.SocketChannel;
import io.netty.handler.codec.dns.DatagramDnsQueryDecoder;
import io.netty.handler.codec.dns.DatagramDnsResponseEncoder;
import io.netty.handler.codec.dns.TcpDnsQueryDecoder;
import io.netty.handler.codec.dns.TcpDnsResponseEncoder;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The name server of transparent mode, on UDP and TCP. It has no resolver to forward a query to.
 */
public final class DnsResponder implements AutoCloseable {
  private static final String SETTING = "transparent.dns";
  private static final DnsRecords RECORDS = new DnsRecords();
  private static final int MAX_QUERY_BYTES = 2048;
  private static final int MAX_CONNECTIONS = Descriptors.OF_PROCESS.sideConnections();
  private static final int MAX_CONNECTIONS_PER_SOURCE = Math.min(32, MAX_CONNECTIONS / 2);
  private static final int CONNECTION_SECONDS = 10;

  private final DnsAnswers answers;
  private final AtomicInteger open = new AtomicInteger();
  private final Map<InetAddress, Integer> openFrom = new ConcurrentHashMap<>();
  private final Channel tcp;
  private final Channel udp;

  public DnsResponder(
      EventLoopGroup loops,
      InetSocketAddress address,
      List<InetAddress> addresses,
      ClientAuthenticator clients,
      Metrics metrics)
      throws Misconfigured {
    answers = new DnsAnswers(addresses, sender -> mayHear(sender, clients), metrics);
    AcceptLimit limit = new AcceptLimit(MAX_CONNECTIONS + Descriptors.IN_TRANSIT);
    tcp = Listeners.bind(loops, address, SETTING, limit, this::accept);
    ChannelFactory<Channel> socket = Transport::newDatagramSocket;
    ChannelFuture bound =
        new Bootstrap()
            .group(loops)
            .channelFactory(socket)
            .handler(
                new ChannelInitializer<Channel>() {
                  @Override
                  protected void initChannel(Channel channel) {
                    channel
                        .pipeline()
                        .addLast(
                            new DatagramDnsQueryDecoder(RECORDS),
                            new DatagramDnsResponseEncoder(RECORDS),
                            answers);
                  }
                })
            .bind(new InetSocketAddress(address.getAddress(), address().getPort()))
            .awaitUninterruptibly();
    if (!bound.isSuccess()) {
      tcp.close();
    }
    udp = Listeners.channelOf(bound, address, SETTING);
  }

  public InetSocketAddress address() {
    return (InetSocketAddress) tcp.localAddress();
  }

  @Override
  public void close() {
    udp.close().awaitUninterruptibly();
    tcp.close().awaitUninterruptibly();
  }

  /** An answer repeats the name, so none goes to the Internet, unless a client lives there. */
  static boolean mayHear(InetAddress sender, ClientAuthenticator clients) {
    if (AddressClass.of(sender) == AddressClass.PRIVATE) {
      return true;
    }
    var client = clients.authenticate(Evidence.of(sender, null));
    return client.isDone() && !client.isCompletedExceptionally();
  }

  private void accept(SocketChannel channel) {
    if (channel.remoteAddress() == null) {
      channel.close(); // Reset before it was accepted.
      return;
    }
    InetAddress source = channel.remoteAddress().getAddress();
    int inAll = open.incrementAndGet();
    int fromSource = openFrom.merge(source, 1, Integer::sum);
    Future<?> deadline =
        channel.eventLoop().schedule(() -> channel.close(), CONNECTION_SECONDS, TimeUnit.SECONDS);
    channel
        .closeFuture()
        .addListener(
            closed -> {
              deadline.cancel(false);
              open.decrementAndGet();
              openFrom.computeIfPresent(source, (key, count) -> count == 1 ? null : count - 1);
            });
    if (inAll > MAX_CONNECTIONS || fromSource > MAX_CONNECTIONS_PER_SOURCE) {
      channel.close();
      return;
    }
    channel
        .pipeline()
        .addLast(
            new TcpDnsQueryDecoder(RECORDS, MAX_QUERY_BYTES),
            new TcpDnsResponseEncoder(RECORDS),
            answers);
  }
}
