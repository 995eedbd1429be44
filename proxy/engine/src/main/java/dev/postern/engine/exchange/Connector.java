package dev.postern.engine.exchange;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.Destinations.Routed;
import dev.postern.engine.exchange.Pipeline.Result;
import dev.postern.engine.http.OriginLeg;
import dev.postern.engine.upstream.Origins;
import io.netty.channel.Channel;
import java.util.concurrent.CompletableFuture;

/** The stages that journal a request's intent, and only then dial or take a pooled connection. */
public final class Connector {
  record Connected(OutgoingRequest request, OriginLeg origin) {}

  private final Origins origins;

  public Connector(Origins origins) {
    this.origins = origins;
  }

  Result<Connected> connect(Exchange exchange, OutgoingRequest request) throws Refused {
    exchange.audit.recordIntent();
    exchange.sending(request);
    return connected(
        exchange,
        request,
        origins.open(
            request.route(), request.addresses(), request.head().websocket(), exchange.dial));
  }

  Result<Connected> connectAgain(Exchange exchange, OutgoingRequest request) {
    return connected(
        exchange,
        request,
        origins.openFresh(
            request.route(), request.addresses(), request.head().websocket(), exchange.dial));
  }

  Result<Channel> connectTunnel(Connect connect, Routed<Authorized> routed) throws Refused {
    connect.audit.recordIntent();
    return Result.after(
        origins.openRaw(connect.target(), routed.addresses(), connect.dial),
        origin -> opened(connect, origin),
        Channel::close);
  }

  private static Result<Connected> connected(
      Exchange exchange, OutgoingRequest request, CompletableFuture<OriginLeg> leg) {
    return Result.after(
        leg, origin -> new Connected(request, opened(exchange, origin)), OriginLeg::release);
  }

  private static <T> T opened(RequestScope scope, T connection) {
    scope.dial.succeeded();
    scope.audit.goesOut();
    return connection;
  }
}
