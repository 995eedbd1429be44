package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.Rule;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.CredentialScheme;
import dev.postern.engine.credential.KnownSecrets;
import dev.postern.engine.credential.KnownSecrets.Value;
import dev.postern.engine.credential.PendingCredential;
import dev.postern.engine.credential.Scrubber;
import dev.postern.engine.credential.Scrubber.Purpose;
import dev.postern.engine.credential.WatchedSecrets;
import dev.postern.engine.exchange.AppliedCredential.Attached;
import dev.postern.engine.exchange.Destinations.Routed;
import dev.postern.engine.exchange.Pipeline.Result;
import dev.postern.engine.http.ConnectionLogin;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.inspect.Inspection;
import dev.postern.engine.secret.BasicLogin;
import dev.postern.engine.secret.SecretFields;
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
import org.jspecify.annotations.Nullable;

/**
 * The stages that check a request against its credential, and later fetch its secrets, remove the
 * client's own keys, attach the credential, and set up the masking of the response.
 */
public final class Credentials {
  /** {@code pending} is null if the request goes without a credential. */
  record Prepared(AuthorizedRequest request, @Nullable PendingCredential pending)
      implements Authorized {
    @Override
    public Client client() {
      return request.client();
    }

    @Override
    public Authority target() {
      return request.target();
    }

    @Override
    public Decision decision() {
      return request.decision();
    }
  }

  private record Fetched(@Nullable Attached attached, List<Value> masked) {
    Fetched masking(Rule rule, SecretFields secret) {
      secret.masked().forEach(value -> masked.add(new Value(rule, value)));
      return this;
    }
  }

  private final Secrets secrets;
  private final List<CredentialScheme> schemes;
  private final KnownSecrets known;
  private final Supplier<PolicySet> policies;

  public Credentials(
      Secrets secrets,
      List<CredentialScheme> schemes,
      KnownSecrets known,
      Supplier<PolicySet> policies) {
    this.secrets = secrets;
    this.schemes = schemes;
    this.known = known;
    this.policies = policies;
  }

  /** A scheme's refusal is a denial, and so must come before any lookup or fetch. */
  Result<Prepared> prepare(Exchange exchange, AuthorizedRequest request) throws Refused {
    Decision decision = request.decision();
    Credential own = decision.credential();
    PendingCredential pending =
        own == null
            ? null
            : schemeOf(own)
                .prepare(
                    new CredentialScheme.Allowed(
                        own,
                        request.client(),
                        request.target(),
                        request.head(),
                        decision.privateRanges()));
    Prepared prepared = new Prepared(request, pending);
    return pending != null && pending.needsBody()
        ? Result.after(
            exchange.holdFor(List.of(new WholeBody(pending, request.head().length()))),
            passed -> prepared)
        : Result.of(prepared);
  }

  Result<OutgoingRequest> apply(Exchange exchange, Routed<Prepared> routed) throws Refused {
    exchange.audit.requireRoom();
    Prepared request = routed.authorized();
    Credential own = request.pending() == null ? null : request.decision().credential();
    exchange.audit.record().credential(own == null ? null : own.name());
    // What to mask goes by the present policies, which may be newer than the decision.
    PolicySet present = policies.get();
    Host host = request.target().host();
    List<Rule> hostRules =
        Authorizer.policyOf(request.client(), present).credentialHosts().on(host);
    boolean masksHost = known.masks(host, present) || (own != null && own.masked());
    CompletableFuture<Fetched> all = fetchToAttach(request);
    for (Rule other : hostRules) {
      Credential credential = Objects.requireNonNull(other.credential());
      if (credential.masked() && !credential.equals(own)) {
        boolean attachesAnother = own != null && !own.source().equals(credential.source());
        for (SecretRef ref : credential.source().stored()) {
          all =
              all.thenCombine(
                  fetchToMask(credential, ref, request.client(), attachesAnother),
                  (soFar, secret) -> secret.map(it -> soFar.masking(other, it)).orElse(soFar));
        }
      }
    }
    return Result.after(all, fetched -> outgoing(exchange, routed, fetched, masksHost));
  }

  private CredentialScheme schemeOf(Credential credential) {
    for (CredentialScheme scheme : schemes) {
      if (scheme.serves(credential.injection())) {
        return scheme;
      }
    }
    throw new IllegalStateException("no scheme serves " + credential.injection());
  }

  private CompletableFuture<Fetched> fetchToAttach(Prepared request) {
    PendingCredential pending = request.pending();
    Rule rule = request.decision().rule();
    Credential own = request.decision().credential();
    if (pending == null || rule == null || own == null) {
      return CompletableFuture.completedFuture(new Fetched(null, new ArrayList<>()));
    }
    return secrets
        .get(pending.source(), own.ttl(), request.client())
        .thenApply(
            secret -> {
              var fetched =
                  new Fetched(new Attached(pending, own.ttl(), secret), new ArrayList<>());
              return own.masked() ? fetched.masking(rule, secret) : fetched;
            });
  }

  /**
   * What this run has sent is known already. What another run may have attached must be read before
   * the host is. Anything else that is costly is read only for a request that attaches nothing.
   * Nothing is minted here.
   */
  private CompletableFuture<Optional<SecretFields>> fetchToMask(
      Credential credential, SecretRef ref, Client client, boolean attachesAnother) {
    boolean required = known.followsOtherRuns() && ref.equals(credential.source());
    if (!required && attachesAnother && ref.isCostly()) {
      return CompletableFuture.completedFuture(Optional.empty());
    }
    return secrets.getStored(ref, credential.ttl(), client, required);
  }

  private OutgoingRequest outgoing(
      Exchange exchange, Routed<Prepared> routed, Fetched fetched, boolean masksHost)
      throws Refused {
    AuthorizedRequest request = routed.authorized().request();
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

    BasicLogin proxyLogin =
        routed.addresses() instanceof VettedName name
                && Origins.isForwarded(route, head.websocket())
            ? name.upstreamProxy().login()
            : null;
    Scrubber scrubber = null;
    // The scrubber is also what decodes a response for an inspector.
    boolean inspected = exchange.fromInspection(Inspection::responseFilter) != null;
    boolean masks = masksHost || proxyLogin != null;
    if (masks || inspected) {
      scrubber =
          new Scrubber(
              new WatchedSecrets(known, host, fetched.masked(), proxyLogin),
              head,
              !inspected ? Purpose.MASKING : masks ? Purpose.BOTH : Purpose.INSPECTION,
              exchange.audit::echoed);
    }
    AppliedCredential applied =
        new AppliedCredential(
            secrets,
            request.client(),
            decision,
            fetched.attached(),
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
}
