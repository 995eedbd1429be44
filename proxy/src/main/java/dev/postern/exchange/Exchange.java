package dev.postern.exchange;

import dev.postern.exchange.RequestParser.Parsed;
import dev.postern.http.ClientLeg;
import dev.postern.http.Leg;
import dev.postern.http.OriginLeg;
import dev.postern.http.RequestHead;
import dev.postern.identity.Client;
import dev.postern.net.Authority;
import dev.postern.policy.Decision;
import dev.postern.policy.Policy;
import dev.postern.policy.Request;
import dev.postern.policy.Rule;
import dev.postern.refusal.Reason;
import dev.postern.refusal.Refused;
import dev.postern.secret.BasicLogin;
import dev.postern.upstream.Dial;
import dev.postern.upstream.Origins;
import dev.postern.upstream.Route;
import dev.postern.upstream.Vetted;
import dev.postern.upstream.VettedName;
import io.netty.handler.codec.http.HttpHeaders;
import java.net.InetAddress;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One request, from its head to its audit record. */
public final class Exchange implements Lane.Member, Relay.Outcome {
  /** All that a decision depends on, beside its request. */
  private record Grounds(Client client, String policyHash, Instant day) {
    static Grounds of(Client client, Policy policy, Instant now) {
      return new Grounds(client, policy.hash(), now.truncatedTo(ChronoUnit.DAYS));
    }
  }

  /** A target is kept whole, as a path, and in the audit record. */
  private static final int TARGET_COPIES = 3;

  private final Lane lane;
  private final Services services;
  private final Entrance entrance;
  private final RequestHead head;
  private final ClientLeg client;
  private final Receipt receipt;
  private final Stages stages;
  private final Allowance allowance;
  private final HeadRoom headRoom;
  private final Relay relay;
  private final Dial dial = new Dial();
  private @Nullable Passage passage;
  private @Nullable Vetted addresses;
  private @Nullable RequestHead replayable;
  private @Nullable Grounds decidedOn;
  private boolean reused;
  private boolean retried;
  private boolean reconsiderOnceVetted;

  public Exchange(Lane lane, Entrance entrance, RequestHead head, ClientLeg client) {
    this.lane = lane;
    this.services = lane.services();
    this.entrance = entrance;
    this.head = head;
    this.client = client;
    this.receipt = new Receipt(services, entrance, head);
    this.stages = new Stages(lane, receipt, this::fail);
    this.allowance = new Allowance(lane, this::cutOff);
    this.headRoom = new HeadRoom(services.shares(), entrance.source());
    this.relay = new Relay(lane.loop(), client, receipt.record(), allowance, headRoom, this);
  }

  /** Where the client's leg delivers the rest of the request. */
  public Leg.Listener upload() {
    return relay;
  }

  public void start() {
    if (takePlace()) {
      judge();
    }
  }

  /** As {@link #start}, but nothing is decided or sent until the client has ended the request. */
  public void startOnceEnded() {
    if (takePlace()) {
      receipt.nameCaller(entrance);
      relay.whenUploadEnds(this::judge);
    }
  }

  private boolean takePlace() {
    try {
      allowance.take(entrance.source());
      long line = head.method().length() + (long) TARGET_COPIES * head.target().length();
      if (!headRoom.add(line + HeadRoom.costOf(head.headers()))) {
        throw HeadRoom.exhausted();
      }
    } catch (Refused overloaded) {
      receipt.nameCaller(entrance);
      fail(overloaded);
      return false;
    }
    lane.join(this);
    return true;
  }

  /** Identify, parse, decide, resolve, vet; then {@link #forward}. Each may refuse. */
  private void judge() {
    stages.admit(
        entrance,
        caller -> {
          Policy policy = services.policyOf(caller);
          receipt.under(policy);
          Parsed parsed = RequestParser.parse(head, entrance, services.limits(), receipt.record());
          Request request = parsed.request();
          services.shares().takePathWork(entrance.source(), request.path());
          Grant grant = decide(policy, request, caller);
          RequestHead outgoing = parsed.head(); // What waits must not keep the path's readings.
          CredentialStage credentials =
              new CredentialStage(
                  services,
                  receipt.record(),
                  caller,
                  policy,
                  grant.rule(),
                  request.authority(),
                  outgoing);
          Route route =
              new Route(request.scheme(), request.authority(), policy.name(), caller.id(), null);
          Steering steering = new Steering(request.overrideMethods(), request.rerouted());
          Passage granted =
              new Passage(caller, request.path().raw(), steering, grant, credentials, route);
          holdToBounds(policy, granted, outgoing, () -> resolve(granted, outgoing));
        });
  }

  /** Size, pace and, for a push, its refs: all that a rule may refuse beyond the request's line. */
  private void holdToBounds(Policy policy, Passage granted, RequestHead outgoing, Runnable next)
      throws Refused {
    Rule rule = granted.grant().rule();
    relay.limitUpload(granted.grant().maxUpload(), outgoing.length());
    if (rule != null) {
      services.rates().take(granted.client(), policy, rule);
    }
    passage = granted;
    PushGate gate = PushGate.of(rule, outgoing, client, receipt);
    if (gate == null) {
      next.run();
    } else {
      stages.then(gate.passed(), push -> next.run());
      relay.showTo(gate);
    }
  }

  private void resolve(Passage granted, RequestHead outgoing) {
    Authority authority = granted.route().authority();
    stages.then(
        lane.resolver().resolve(authority.host()),
        answers -> forward(granted, vet(authority, answers, granted.grant()), outgoing));
  }

  /** Fetch the secret, inject, dial, relay. The relay's {@link Relay.Outcome} then records. */
  private void forward(Passage vetted, Vetted checked, RequestHead outgoing) {
    addresses = checked;
    if (reconsiderOnceVetted) {
      reconsider();
    }
    if (receipt.isClosed()) {
      return;
    }
    BasicLogin gateway =
        checked instanceof VettedName name
                && Origins.isForwarded(vetted.route(), outgoing.websocket())
            ? name.gateway().login()
            : null;
    stages.then(
        vetted.credentials().fetch(),
        secrets -> {
          RequestHead ready = vetted.credentials().apply(outgoing, secrets, gateway);
          receipt.recordIntent();
          relayOver(
              lane.origins().open(route(vetted, ready), checked, ready.websocket(), dial), ready);
        });
  }

  private Route route(Passage granted, RequestHead ready) {
    return client.login().binds(ready) ? granted.route().boundTo(client.login()) : granted.route();
  }

  private Grant decide(Policy policy, Request request, Client caller) throws Refused {
    Instant now = services.clock().instant();
    decidedOn = Grounds.of(caller, policy, now);
    Decision decision = policy.decide(request, now, caller.extraHosts());
    receipt.decided(decision);
    return Grant.from(decision);
  }

  private Vetted vet(Authority authority, List<InetAddress> answers, Grant grant) throws Refused {
    return services.guard().vet(authority, answers, grant.privateRanges());
  }

  private void relayOver(CompletableFuture<OriginLeg> opening, RequestHead outgoing) {
    stages.then(
        opening,
        origin -> {
          dial.succeeded();
          reused = origin.isReused();
          // With an override, the origin may have run it as another method.
          Passage granted = Objects.requireNonNull(passage);
          boolean harmless = outgoing.isReplayable() && granted.steering().methods().isEmpty();
          replayable = harmless ? outgoing : null;
          receipt.goesOut();
          relay.begin(origin, outgoing, granted.credentials());
        },
        OriginLeg::release);
  }

  @Override
  public void unanswered(Refused why, boolean turnedAway) {
    if (retried || !(reused || turnedAway)) {
      fail(why);
      return;
    }
    retried = true;
    // The origin may have closed an idle connection just as it was taken from the pool.
    sendAgain(why);
  }

  @Override
  public void sendAgain(Refused otherwise) {
    if (replayable == null || passage == null || addresses == null) {
      fail(otherwise);
      return;
    }
    Route route = route(passage, replayable);
    relayOver(lane.origins().openFresh(route, addresses, replayable.websocket(), dial), replayable);
  }

  @Override
  public void ended(boolean complete) {
    leave();
    allowance.release(headRoom);
    receipt.close(complete);
  }

  @Override
  public void endWith(HttpHeaders trailers) {
    leave();
    receipt.close(true);
    client.end(trailers);
    allowance.release(headRoom); // Only now can it tell whether they have to wait.
  }

  @Override
  public void fail(Refused why) {
    if (receipt.isClosed()) {
      return;
    }
    relay.stop();
    leave();
    allowance.release(headRoom);
    if (relay.hasResponded()) {
      receipt.failed(why);
      receipt.close(false);
      client.abort();
    } else {
      receipt.refuse(why, head, client);
    }
  }

  @Override
  public void tick(long nowNanos) {
    receipt.announceIfLong(nowNanos);
    allowance.measure();
    if (passage != null) {
      passage.credentials().keepLease();
    }
    if (relay.idleNanos(nowNanos) > services.limits().idleTimeout().toNanos()) {
      fail(new Refused(Reason.UPSTREAM_TIMEOUT, "Nothing was sent either way for too long."));
    }
  }

  @Override
  public void reconsider() {
    Passage old = passage;
    Vetted dialled = addresses;
    if (old == null || dialled == null) {
      reconsiderOnceVetted = true;
      return;
    }
    stages.identify(
        entrance,
        caller -> {
          if (!caller.id().equals(old.client().id())) {
            throw new Refused(Reason.UNKNOWN_CLIENT, "The sandbox that sent this has ended.");
          }
          Policy policy = services.policyOf(caller);
          old.credentials().revalidateMasking();
          Instant now = services.clock().instant();
          Grounds grounds = Grounds.of(caller, policy, now);
          if (grounds.equals(decidedOn)) {
            return; // The change was another client's.
          }
          decidedOn = grounds;
          Decision decision = policy.decide(old.request(head.method()), now, caller.extraHosts());
          if (decision instanceof Decision.Deny) {
            receipt.under(policy);
            receipt.decided(decision);
          }
          Grant grant = Grant.from(decision);
          vet(old.route().authority(), dialled.all(), grant);
          relay.limitUpload(grant.maxUpload(), head.length());
          if (PushGate.namesPush(head)
              && grant.git() != null
              && !grant.git().isSameAs(old.grant().git())) {
            throw new Refused(
                Reason.GIT_REF_NOT_ALLOWED, "The policy on pushes has changed. Push again.");
          }
          old.credentials().revalidate(policy, grant.rule(), head);
        });
  }

  private void cutOff(Refused why) {
    boolean responded = relay.hasResponded();
    fail(why);
    if (responded) {
      client.discard();
    }
  }

  private void leave() {
    lane.leave(this);
    stages.abandon();
    dial.cancel();
  }
}
