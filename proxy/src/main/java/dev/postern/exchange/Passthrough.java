package dev.postern.exchange;

import dev.postern.http.RawLeg;
import dev.postern.identity.Client;
import dev.postern.net.Authority;
import dev.postern.policy.Decision;
import dev.postern.policy.Policy;
import dev.postern.policy.Rule;
import dev.postern.refusal.Reason;
import dev.postern.refusal.Refused;
import dev.postern.upstream.Dial;
import dev.postern.upstream.Vetted;
import io.netty.channel.Channel;
import java.net.InetAddress;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The life of a connection under a {@code tunnel: true} rule: resolve, vet, dial, splice, record.
 */
final class Passthrough implements Lane.Member, Splice.Outcome {
  private final Lane lane;
  private final Services services;
  private final Entrance entrance;
  private final Client client;
  private final Authority target;
  private final Receipt receipt;
  private final Consumer<Refused> refuse;
  private final Stages stages;
  private final Allowance allowance;
  private final Dial dial = new Dial();
  private Grant grant;
  private @Nullable Vetted addresses;
  private @Nullable Splice splice;
  private long lastMovedNanos = System.nanoTime();

  /** {@code refuse} answers a client that has not yet been told yes, and closes the receipt. */
  Passthrough(
      Lane lane,
      Entrance entrance,
      Client client,
      Authority target,
      Rule rule,
      Receipt receipt,
      Consumer<Refused> refuse) {
    this.lane = lane;
    this.services = lane.services();
    this.entrance = entrance;
    this.client = client;
    this.target = target;
    this.grant = new Grant(rule);
    this.receipt = receipt;
    this.refuse = refuse;
    this.allowance = new Allowance(lane, this::fail);
    this.stages = new Stages(lane, receipt, this::fail);
  }

  void start(Opening opening) {
    try {
      allowance.take(entrance.source());
    } catch (Refused overloaded) {
      fail(overloaded);
      return;
    }
    lane.join(this);
    stages.then(
        lane.resolver().resolve(target.host()),
        answers -> {
          Vetted vetted = vet(answers);
          receipt.recordIntent();
          stages.then(
              lane.origins().openRaw(target, vetted, dial),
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
    if (!receipt.isClosed()) {
      leave();
      receipt.close(complete);
      if (splice != null) {
        splice.stop();
      }
    }
  }

  @Override
  public void fail(Refused why) {
    if (receipt.isClosed()) {
      return;
    }
    if (splice == null) {
      leave();
      refuse.accept(why);
    } else {
      receipt.failed(why);
      ended(false);
    }
  }

  @Override
  public void tick(long nowNanos) {
    receipt.announceIfLong(nowNanos);
    allowance.measure();
    if (splice != null && splice.hasMoved()) {
      lastMovedNanos = nowNanos;
    } else if (nowNanos - lastMovedNanos > services.limits().idleTimeout().toNanos()) {
      fail(new Refused(Reason.UPSTREAM_TIMEOUT, "Nothing was sent either way for too long."));
    }
  }

  @Override
  public void reconsider() {
    stages.identify(
        entrance,
        caller -> {
          Policy policy = services.policyOf(caller);
          Rule rule = policy.tunnelTo(target, services.clock().instant());
          if (rule == null || !caller.id().equals(client.id())) {
            receipt.under(policy);
            throw Connect.probe(policy, caller, target, services.clock().instant())
                    instanceof Decision.Deny deny
                ? deny.refusal()
                : new Refused(Reason.HOST_NOT_ALLOWED, "No rule allows this tunnel any more.");
          }
          receipt.decided(new Decision.Allow(rule));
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

  private void join(Channel origin, Opening opening) {
    dial.succeeded();
    receipt.goesOut();
    receipt.record().status(200);
    opening.splice(
        leg -> {
          RawLeg far = new RawLeg(origin);
          allowance.watch(leg, far);
          Splice joined = new Splice(leg, far, target.host(), receipt.record(), allowance, this);
          splice = joined;
          joined.limitUpload(grant.maxUpload());
          joined.start();
        });
  }

  private void leave() {
    lane.leave(this);
    dial.cancel();
    allowance.release();
  }
}
