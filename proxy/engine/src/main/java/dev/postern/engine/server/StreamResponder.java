package dev.postern.engine.server;

import dev.postern.core.net.Authority;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.ConnectionInfo;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.http.ResponseHead;
import dev.postern.engine.quota.HeaderMemoryBudget;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.Optional;
import java.util.function.Consumer;

/** Answers a CONNECT over HTTP/2. Its stream counts, and is served, as a connection of its own. */
final class StreamResponder extends AbstractTunnelResponder {
  private final StreamChannel channel;
  private final ClientLeg leg;

  private StreamResponder(
      Connection connection,
      ConnectionInfo from,
      EarlyDataBuffer earlyData,
      StreamChannel channel,
      ClientLeg leg) {
    super(connection, from, earlyData);
    this.channel = channel;
    this.leg = leg;
  }

  static void on(Connection carrier, ConnectionInfo from, RequestHead head, Http2ClientLeg leg) {
    ProxyServer server = carrier.server();
    StreamChannel channel =
        new StreamChannel(
            carrier.channel(), leg, new HeaderMemoryBudget(server.quotas(), from.account()));
    channel.unsafe().register(carrier.loop(), channel.newPromise());
    Connection connection = new Connection(channel, from, carrier.dispatcher(), server);
    EarlyDataBuffer earlyData = new EarlyDataBuffer(connection);
    channel.pipeline().addLast(connection, earlyData);
    earlyData.outlastInput();
    leg.begin(channel, -1, head.bodyless() ? EmptyHttpHeaders.INSTANCE : null);
    try {
      Optional<Refused> overloaded = connection.count(true);
      if (overloaded.isPresent()) {
        throw overloaded.get();
      }
      Authority target = Authority.parse(head.requireAsciiHost().target(), 0);
      StreamResponder responder = new StreamResponder(connection, from, earlyData, channel, leg);
      connection.connect(from, head, target, responder).start();
    } catch (Refused why) {
      carrier.dispatcher().refuse(from, head, why, leg);
      channel.detach();
    }
  }

  @Override
  protected void sayYes() {
    leg.respond(
        new ResponseHead(
            HttpResponseStatus.OK, EmptyHttpHeaders.INSTANCE, ResponseHead.Framing.MARKED));
  }

  /** Only a 407 makes tools send their proxy password. */
  @Override
  public boolean refusesOutright(Refused why, Authority target) {
    return why.status() == 407;
  }

  @Override
  public void refuse(Refused why, Consumer<ClientLeg> inHttp) {
    inHttp.accept(leg);
    channel.detach();
  }
}
