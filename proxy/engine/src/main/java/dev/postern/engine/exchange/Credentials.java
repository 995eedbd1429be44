package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.net.Host;
import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.Rule;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.KnownSecrets;
import dev.postern.engine.credential.KnownSecrets.Value;
import dev.postern.engine.credential.Scrubber;
import dev.postern.engine.credential.WatchedSecrets;
import dev.postern.engine.exchange.Destinations.Routed;
import dev.postern.engine.exchange.Pipeline.Result;
import dev.postern.engine.http.ConnectionLogin;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.secret.BasicLogin;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.Secrets;
import dev.postern.engine.upstream.Origins;
import dev.postern.engine.upstream.Route;
import dev.postern.engine.upstream.VettedName;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * The stage that fetches a request's secrets, removes the client's own keys, attaches the rule's
 * credential, and sets up the masking of the response.
 */
public final class Credentials {
  private final Secrets secrets;
  private final KnownSecrets known;
  private final Supplier<PolicySet> policies;

  public Credentials(Secrets secrets, KnownSecrets known, Supplier<PolicySet> policies) {
    this.secrets = secrets;
    this.known = known;
    this.policies = policies;
  }

  Result<OutgoingRequest> apply(Exchange exchange, Routed<AuthorizedRequest> routed)
      throws Refused {
    exchange.audit.requireRoom();
    AuthorizedRequest request = routed.authorized();
    Credential own = request.decision().credential();
    exchange.audit.record().credential(own == null ? null : own.name());
    // What to mask goes by the present policies, which may be newer than the decision.
    PolicySet present = policies.get();
    Host host = request.target().host();
    List<Rule> hostRules =
        Authorizer.policyOf(request.client(), present).credentialHosts().on(host);
    boolean masksHost = known.masks(host, present) || (own != null && own.masked());
    return Result.after(
        fetch(request, hostRules), values -> outgoing(exchange, routed, values, masksHost));
  }

  /** The secret to attach comes first, and then those that are only to be masked. */
  private CompletableFuture<List<Value>> fetch(AuthorizedRequest request, List<Rule> hostRules) {
    Decision decision = request.decision();
    Rule rule = decision.rule();
    Credential own = decision.credential();
    CompletableFuture<List<Value>> all = CompletableFuture.completedFuture(new ArrayList<>(1));
    if (rule != null && own != null) {
      var secret = secrets.get(own.source(), own.ttl(), request.client());
      all = and(all, rule, secret.thenApply(Optional::of));
    }
    for (Rule other : hostRules) {
      Credential credential = Objects.requireNonNull(other.credential());
      if (credential.masked() && !credential.equals(own)) {
        boolean attachesAnother = own != null && !own.source().equals(credential.source());
        all = and(all, other, fetchToMask(credential, request.client(), attachesAnother));
      }
    }
    return all;
  }

  /**
   * What this run has sent is known already. What another run may have sent must be read before the
   * host is. With no other run, Vault is asked only for a request that attaches nothing.
   */
  private CompletableFuture<Optional<Secret>> fetchToMask(
      Credential credential, Client client, boolean attachesAnother) {
    boolean required = known.followsOtherRuns();
    if (!required && attachesAnother && credential.source() instanceof SecretRef.VaultPath) {
      return CompletableFuture.completedFuture(Optional.empty());
    }
    var stored = secrets.getStored(credential.source(), credential.ttl(), client);
    return required ? stored : stored.exceptionally(outage -> Optional.empty());
  }

  private OutgoingRequest outgoing(
      Exchange exchange, Routed<AuthorizedRequest> routed, List<Value> values, boolean masksHost) {
    AuthorizedRequest request = routed.authorized();
    Decision decision = request.decision();
    RequestHead head = request.head();
    Host host = request.target().host();
    Route route =
        new Route(
            request.scheme(),
            request.target(),
            decision.policy().name(),
            request.client().id(),
            null);

    Credential own = decision.credential();
    BasicLogin proxyLogin =
        routed.addresses() instanceof VettedName name
                && Origins.isForwarded(route, head.websocket())
            ? name.upstreamProxy().login()
            : null;
    Scrubber scrubber = null;
    if (masksHost || proxyLogin != null) {
      List<Value> masked = own != null && !own.masked() ? values.subList(1, values.size()) : values;
      scrubber =
          new Scrubber(
              new WatchedSecrets(known, host, masked, proxyLogin), head, exchange.audit::echoed);
    }
    AppliedCredential applied =
        new AppliedCredential(
            secrets,
            request.client(),
            decision,
            own == null ? null : values.get(0).secret(),
            scrubber,
            () -> !masksHost && known.masks(host, policies.get()));

    RequestHead ready = applied.to(head);
    // With an override, the origin may have run the request as another method.
    boolean replayable = ready.isReplayable() && request.overrides().methods().isEmpty();
    ConnectionLogin login = exchange.login();
    return new OutgoingRequest(
        ready,
        login.binds(ready) ? route.boundTo(login) : route,
        routed.addresses(),
        applied,
        replayable);
  }

  private static CompletableFuture<List<Value>> and(
      CompletableFuture<List<Value>> all, Rule rule, CompletableFuture<Optional<Secret>> next) {
    return all.thenCombine(
        next,
        (values, secret) -> {
          secret.ifPresent(value -> values.add(new Value(rule, value)));
          return values;
        });
  }
}
