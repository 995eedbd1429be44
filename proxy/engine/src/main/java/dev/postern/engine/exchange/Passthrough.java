package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.Rule;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.RawLeg;
import dev.postern.engine.upstream.Dial;
import dev.postern.engine.upstream.Vetted;
import io.netty.channel.Channel;
import java.net.InetAddress;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The life of a connection under a {@code tunnel: true} rule: resolve, vet, dial, splice, record.
 */
final class Passthrough implements EventLoopContext.Member, Splice.Outcome {
  private final EventLoopContext loopContext;
  private final Services services;
  private final ConnectionInfo connectionInfo;
  private final Client client;
  private final Authority target;
  private final RequestAudit requestAudit;
  private final Consumer<Refused> refuse;
  private final Stages stages;
  private final RequestPermit permit;
  private final Dial dial = new Dial();
  private Grant grant;
  private @Nullable Vetted addresses;
  private @Nullable Splice splice;
  private long lastMovedNanos = System.nanoTime();

  /** {@code refuse} answers a client that has not yet been told yes, and closes the receipt. */
  Passthrough(
      EventLoopContext loopContext,
      ConnectionInfo connectionInfo,
      Client client,
      Authority target,
      Rule rule,
      RequestAudit requestAudit,
      Consumer<Refused> refuse) {
    this.loopContext = loopContext;
    this.services = loopContext.services();
    this.connectionInfo = connectionInfo;
    this.client = client;
    this.target = target;
    this.grant = new Grant(rule);
    this.requestAudit = requestAudit;
    this.refuse = refuse;
    this.permit = new RequestPermit(loopContext, this::fail);
    this.stages = new Stages(loopContext, requestAudit, this::fail);
  }

  void start(TunnelResponder opening) {
    try {
      permit.take(connectionInfo.source());
    } catch (Refused overloaded) {
      fail(overloaded);
      return;
    }
    loopContext.join(this);
    stages.then(
        loopContext.resolver().resolve(target.host()),
        answers -> {
          Vetted vetted = vet(answers);
          requestAudit.recordIntent();
          stages.then(
              loopContext.origins().openRaw(target, vetted, dial),
              origin -> join(origin, opening),
              Channel::close);
        });
  }

  /** Once spliced, the legs tell of that themselves. */
  void clientLeft() {
    if (splice == null) {
      ended(false);
    }
  }

  @Override
  public void ended(boolean complete) {
    if (!requestAudit.isClosed()) {
      leave();
      requestAudit.close(complete);
      if (splice != null) {
        splice.stop();
      }
    }
  }

  @Override
  public void fail(Refused why) {
    if (requestAudit.isClosed()) {
      return;
    }
    if (splice == null) {
      leave();
      refuse.accept(why);
    } else {
      requestAudit.failed(why);
      ended(false);
    }
  }

  @Override
  public void tick(long nowNanos) {
    requestAudit.announceIfLong(nowNanos);
    permit.measure();
    if (splice != null && splice.hasMoved()) {
      lastMovedNanos = nowNanos;
    } else if (nowNanos - lastMovedNanos > services.limits().idleTimeout().toNanos()) {
      fail(new Refused(Reason.UPSTREAM_TIMEOUT, "Nothing was sent either way for too long."));
    }
  }

  @Override
  public void revalidate() {
    stages.authenticate(
        connectionInfo,
        caller -> {
          Policy policy = services.policyOf(caller);
          Rule rule = policy.tunnelTo(target, services.clock().instant());
          if (rule == null || !caller.id().equals(client.id())) {
            requestAudit.under(policy);
            throw Connect.probe(policy, caller, target, services.clock().instant())
                    instanceof Decision.Deny deny
                ? deny.refusal()
                : new Refused(Reason.HOST_NOT_ALLOWED, "No rule allows this tunnel any more.");
          }
          requestAudit.decided(new Decision.Allow(rule));
          grant = new Grant(rule);
          if (addresses != null) {
            vet(addresses.all());
          }
          if (splice != null) {
            splice.limitUpload(grant.maxUpload());
          }
        });
  }

  private Vetted vet(List<InetAddress> answers) throws Refused {
    Vetted vetted = services.guard().vet(target, answers, grant.privateRanges());
    addresses = vetted;
    return vetted;
  }

  private void join(Channel origin, TunnelResponder opening) {
    dial.succeeded();
    requestAudit.goesOut();
    requestAudit.record().status(200);
    opening.splice(
        leg -> {
          RawLeg far = new RawLeg(origin);
          permit.watch(leg, far);
          Splice joined = new Splice(leg, far, target.host(), requestAudit.record(), permit, this);
          splice = joined;
          joined.limitUpload(grant.maxUpload());
          joined.start();
        });
  }

  private void leave() {
    loopContext.leave(this);
    dial.cancel();
    permit.release();
  }
}
