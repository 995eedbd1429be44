package dev.postern.engine.exchange;

import dev.postern.core.net.Authority;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.quota.ClientQuotas;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Where the listeners of one event loop hand over what a client has asked for. */
public record Dispatcher(
    EventLoopContext loopContext,
    Auditor auditor,
    ClientQuotas quotas,
    Duration idleTimeout,
    Pipelines pipelines) {
  public Exchange request(ConnectionInfo from, RequestHead head, ClientLeg client) {
    return new Exchange(this, from, head, client);
  }

  public Connect connect(
      ConnectionInfo from,
      @Nullable RequestHead head,
      Authority target,
      TunnelResponder responder) {
    return new Connect(this, from, head, target, responder);
  }

  /**
   * Records what never became a request: unreadable, or over a limit.
   *
   * @param client null when the protocol has its own way to refuse, or the client has left
   */
  public void refuse(
      ConnectionInfo from, @Nullable RequestHead head, Refused why, @Nullable ClientLeg client) {
    RequestAudit audit = new RequestAudit(auditor, from, head == null ? null : head.method());
    audit.nameCaller(from);
    audit.failed(why);
    audit.record().status(client == null ? 0 : why.status());
    audit.write(client != null);
    if (client != null) {
      new RefusalResponse(why, audit.reference()).send(head, null, client);
    }
  }
}
