package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.BroughtKeys;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Request;
import dev.postern.core.policy.RequestFacts;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.consent.Grant;
import dev.postern.engine.consent.Grants;
import dev.postern.engine.exchange.Pipeline.Result;
import dev.postern.engine.exchange.RequestParser.Parsed;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.quota.RateLimiter;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;

/** The stages that ask the {@link Authorizer}, record its answer, and stop what it denies. */
public final class Authorization {
  /** Others that cover the same request would be refused for the same cause. */
  private static final int MAX_GRANTS_TRIED = 8;

  private final Grants grants;
  private final RateLimiter rateLimiter = new RateLimiter();
  private final InstantSource clock;

  public Authorization(Grants grants, InstantSource clock) {
    this.grants = grants;
    this.clock = clock;
  }

  Result<AuthorizedRequest> authorizeRequest(Exchange exchange, Parsed parsed) throws Refused {
    Client client = parsed.caller().client();
    Request request = parsed.request();
    RequestHead head = parsed.head();
    // Kept for reloads, since applying the credential takes the keys out of the head.
    var keys = new AtomicReference<BroughtKeys>();
    RequestFacts facts =
        AuthorizedRequest.facts(
            request,
            head,
            client,
            guard -> keys.updateAndGet(none -> AuthorizedRequest.find(guard, head)),
            exchange.uploadedBytes());
    Instant now = clock.instant();
    Decision decision = Authorizer.authorize(parsed.caller().policy(), facts, now);
    Grant used = null;
    if (decision.lacksARule()) {
      for (Grant grant : grants.covering(client, request).limit(MAX_GRANTS_TRIED).toList()) {
        Decision under =
            Authorizer.authorize(parsed.caller().policy(), facts.under(grant.rule()), now);
        if (grant.rule().equals(under.granted()) && grant.tryUse()) {
          exchange.audit.record().grant(grant.id());
          used = grant;
          decision = under;
          break;
        }
      }
    }
    if (decision.lacksARule()) {
      exchange.audit.grantedBy(grants.commandToGrant(exchange.audit.reference().id()));
    }
    OverrideHeaders overrides = new OverrideHeaders(request.overrideMethods(), request.rerouted());
    AuthorizedRequest authorized =
        new AuthorizedRequest(
            client,
            request.scheme(),
            request.authority(),
            head,
            overrides,
            List.of(),
            keys.get(),
            used,
            decision);
    exchange.decided(authorized);
    Result<AuthorizedRequest> allowed = enforce(exchange, authorized, now);
    exchange.consent.follow(decision);
    return allowed;
  }

  Result<Authorized> authorizeConnection(Connect connect, Caller caller) throws Refused {
    Client client = caller.client();
    Instant now = clock.instant();
    Decision decision =
        Authorizer.authorizeConnection(caller.policy(), connect.target(), client.extraHosts(), now);
    if (decision.lacksARule() && grants.reachHost(client, connect.target())) {
      decision = decision.intercepted();
    }
    return enforce(connect, new Authorized.Connection(client, connect.target(), decision), now);
  }

  <T extends Authorized> Result<T> limitRate(RequestScope scope, T authorized) throws Refused {
    rateLimiter.take(authorized.client(), authorized.decision());
    return Result.of(authorized);
  }

  Result<LiveDecision> reauthorize(RequestScope scope, Caller caller) throws Refused {
    LiveDecision live = scope.live();
    Client client = caller.client();
    if (!client.id().equals(live.client().id())) {
      throw new Refused(Reason.UNKNOWN_CLIENT, "The sandbox that sent this has ended.");
    }
    Instant now = clock.instant();
    // Most changes are another client's, and deciding again would be work outside any quota.
    if (!live.holdsFor(caller, now) || scope.hasLostGrant()) {
      live.replace(client, scope.reauthorize(caller.policy(), client, now), now);
      if (live.decision().isDenied()) {
        scope.audit.endedBy(live.decision());
        live.decision().throwIfDenied();
      }
    }
    return Result.of(live);
  }

  private static <T extends Authorized> Result<T> enforce(
      RequestScope scope, T authorized, Instant now) throws Refused {
    scope.audit.decided(authorized.decision());
    authorized.decision().throwIfDenied();
    scope.authorized(new LiveDecision(authorized, now));
    return Result.of(authorized);
  }
}
