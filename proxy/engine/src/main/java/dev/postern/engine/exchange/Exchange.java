package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.Request;
import dev.postern.core.policy.Rule;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.RequestParser.Parsed;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.Leg;
import dev.postern.engine.http.OriginLeg;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.secret.BasicLogin;
import dev.postern.engine.upstream.Dial;
import dev.postern.engine.upstream.Origins;
import dev.postern.engine.upstream.Route;
import dev.postern.engine.upstream.Vetted;
import dev.postern.engine.upstream.VettedName;
import io.netty.handler.codec.http.HttpHeaders;
import java.net.InetAddress;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One request, from its head to its audit record. */
public final class Exchange implements EventLoopContext.Member, Relay.Outcome {
  /** All that a decision depends on, beside its request. */
  private record Grounds(Client client, String policyHash, Instant day) {
    static Grounds of(Client client, Policy policy, Instant now) {
      return new Grounds(client, policy.hash(), now.truncatedTo(ChronoUnit.DAYS));
    }
  }

  /** A target is kept whole, as a path, and in the audit record. */
  private static final int TARGET_COPIES = 3;

  private final EventLoopContext loopContext;
  private final Services services;
  private final ConnectionInfo connectionInfo;
  private final RequestHead head;
  private final ClientLeg client;
  private final RequestAudit requestAudit;
  private final Stages stages;
  private final RequestPermit permit;
  private final HeaderMemoryBudget headerBudget;
  private final Relay relay;
  private final Dial dial = new Dial();
  private @Nullable AuthorizedRequest authorized;
  private @Nullable Vetted addresses;
  private @Nullable RequestHead replayable;
  private @Nullable Grounds decidedOn;
  private boolean reused;
  private boolean retried;
  private boolean revalidateOnceVetted;

  public Exchange(
      EventLoopContext loopContext,
      ConnectionInfo connectionInfo,
      RequestHead head,
      ClientLeg client) {
    this.loopContext = loopContext;
    this.services = loopContext.services();
    this.connectionInfo = connectionInfo;
    this.head = head;
    this.client = client;
    this.requestAudit = new RequestAudit(services, connectionInfo, head);
    this.stages = new Stages(loopContext, requestAudit, this::fail);
    this.permit = new RequestPermit(loopContext, this::cutOff);
    this.headerBudget = new HeaderMemoryBudget(services.quotas(), connectionInfo.source());
    this.relay =
        new Relay(loopContext.loop(), client, requestAudit.record(), permit, headerBudget, this);
  }

  /** Where the client's leg delivers the rest of the request. */
  public Leg.Listener upload() {
    return relay;
  }

  public void start() {
    if (acquirePermit()) {
      authorize();
    }
  }

  /** As {@link #start}, but nothing is decided or sent until the client has ended the request. */
  public void startOnceEnded() {
    if (acquirePermit()) {
      requestAudit.nameCaller(connectionInfo);
      relay.whenUploadEnds(this::authorize);
    }
  }

  private boolean acquirePermit() {
    try {
      permit.take(connectionInfo.source());
      long line = head.method().length() + (long) TARGET_COPIES * head.target().length();
      if (!headerBudget.add(line + HeaderMemoryBudget.costOf(head.headers()))) {
        throw HeaderMemoryBudget.exhausted();
      }
    } catch (Refused overloaded) {
      requestAudit.nameCaller(connectionInfo);
      fail(overloaded);
      return false;
    }
    loopContext.join(this);
    return true;
  }

  /** Identify, parse, decide, resolve, vet; then {@link #forward}. Each may refuse. */
  private void authorize() {
    stages.admit(
        connectionInfo,
        caller -> {
          Policy policy = services.policyOf(caller);
          requestAudit.under(policy);
          Parsed parsed =
              RequestParser.parse(head, connectionInfo, services.limits(), requestAudit.record());
          Request request = parsed.request();
          services.quotas().takePathWork(connectionInfo.source(), request.path());
          Grant grant = decide(policy, request, caller);
          RequestHead outgoing = parsed.head(); // What waits must not keep the path's readings.
          CredentialStage credentials =
              new CredentialStage(
                  services,
                  requestAudit.record(),
                  caller,
                  policy,
                  grant.rule(),
                  request.authority(),
                  outgoing);
          Route route =
              new Route(request.scheme(), request.authority(), policy.name(), caller.id(), null);
          OverrideHeaders overrides =
              new OverrideHeaders(request.overrideMethods(), request.rerouted());
          AuthorizedRequest granted =
              new AuthorizedRequest(
                  caller, request.path().raw(), overrides, grant, credentials, route);
          holdToBounds(policy, granted, outgoing, () -> resolve(granted, outgoing));
        });
  }

  /** Size, pace and, for a push, its refs: all that a rule may refuse beyond the request's line. */
  private void holdToBounds(
      Policy policy, AuthorizedRequest granted, RequestHead outgoing, Runnable next)
      throws Refused {
    Rule rule = granted.grant().rule();
    relay.limitUpload(granted.grant().maxUpload(), outgoing.length());
    if (rule != null) {
      services.rateLimiter().take(granted.client(), policy, rule);
    }
    authorized = granted;
    PushGate gate = PushGate.of(rule, outgoing, client, requestAudit);
    if (gate == null) {
      next.run();
    } else {
      stages.then(gate.passed(), push -> next.run());
      relay.showTo(gate);
    }
  }

  private void resolve(AuthorizedRequest granted, RequestHead outgoing) {
    Authority authority = granted.route().authority();
    stages.then(
        loopContext.resolver().resolve(authority.host()),
        answers -> forward(granted, vet(authority, answers, granted.grant()), outgoing));
  }

  /** Fetch the secret, inject, dial, relay. The relay's {@link Relay.Outcome} then records. */
  private void forward(AuthorizedRequest vetted, Vetted checked, RequestHead outgoing) {
    addresses = checked;
    if (revalidateOnceVetted) {
      revalidate();
    }
    if (requestAudit.isClosed()) {
      return;
    }
    BasicLogin upstreamProxy =
        checked instanceof VettedName name
                && Origins.isForwarded(vetted.route(), outgoing.websocket())
            ? name.upstreamProxy().login()
            : null;
    stages.then(
        vetted.credentials().fetch(),
        secrets -> {
          RequestHead ready = vetted.credentials().apply(outgoing, secrets, upstreamProxy);
          requestAudit.recordIntent();
          relayOver(
              loopContext.origins().open(route(vetted, ready), checked, ready.websocket(), dial),
              ready);
        });
  }

  private Route route(AuthorizedRequest granted, RequestHead ready) {
    return client.login().binds(ready) ? granted.route().boundTo(client.login()) : granted.route();
  }

  private Grant decide(Policy policy, Request request, Client caller) throws Refused {
    Instant now = services.clock().instant();
    decidedOn = Grounds.of(caller, policy, now);
    Decision decision = policy.decide(request, now, caller.extraHosts());
    requestAudit.decided(decision);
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
          AuthorizedRequest granted = Objects.requireNonNull(authorized);
          boolean harmless = outgoing.isReplayable() && granted.overrides().methods().isEmpty();
          replayable = harmless ? outgoing : null;
          requestAudit.goesOut();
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
    if (replayable == null || authorized == null || addresses == null) {
      fail(otherwise);
      return;
    }
    Route route = route(authorized, replayable);
    relayOver(
        loopContext.origins().openFresh(route, addresses, replayable.websocket(), dial),
        replayable);
  }

  @Override
  public void ended(boolean complete) {
    leave();
    permit.release(headerBudget);
    requestAudit.close(complete);
  }

  @Override
  public void endWith(HttpHeaders trailers) {
    leave();
    requestAudit.close(true);
    client.end(trailers);
    permit.release(headerBudget); // Only now can it tell whether they have to wait.
  }

  @Override
  public void fail(Refused why) {
    if (requestAudit.isClosed()) {
      return;
    }
    relay.stop();
    leave();
    permit.release(headerBudget);
    if (relay.hasResponded()) {
      requestAudit.failed(why);
      requestAudit.close(false);
      client.abort();
    } else {
      requestAudit.refuse(why, head, client);
    }
  }

  @Override
  public void tick(long nowNanos) {
    requestAudit.announceIfLong(nowNanos);
    permit.measure();
    if (authorized != null) {
      authorized.credentials().keepLease();
    }
    if (relay.idleNanos(nowNanos) > services.limits().idleTimeout().toNanos()) {
      fail(new Refused(Reason.UPSTREAM_TIMEOUT, "Nothing was sent either way for too long."));
    }
  }

  @Override
  public void revalidate() {
    AuthorizedRequest old = authorized;
    Vetted dialled = addresses;
    if (old == null || dialled == null) {
      revalidateOnceVetted = true;
      return;
    }
    stages.authenticate(
        connectionInfo,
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
            requestAudit.under(policy);
            requestAudit.decided(decision);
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
    loopContext.leave(this);
    stages.abandon();
    dial.cancel();
  }
}
