package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Foreign;
import dev.postern.core.policy.ForeignGuard;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.Rule;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.audit.RequestRecord;
import dev.postern.engine.credential.ForeignCredentials;
import dev.postern.engine.credential.ForeignCredentials.Found;
import dev.postern.engine.credential.Injector;
import dev.postern.engine.credential.KnownSecrets;
import dev.postern.engine.credential.Scrubber;
import dev.postern.engine.credential.WatchedSecrets;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.secret.BasicLogin;
import dev.postern.engine.secret.Secret;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The keys of one request: which of the client's own may pass, which credential is attached, and
 * which secrets must not come back. All but the attached credential follow the host, not the rule.
 */
final class CredentialStage {
  private final Services services;
  private final RequestRecord record;
  private final Client client;
  private final Authority target;
  private final List<Rule> hostRules;
  private final @Nullable ForeignGuard guard;
  private final Found found;
  private final boolean keepsOwn;

  /** The rule whose credential is attached. */
  private final @Nullable Rule attaching;

  private boolean masksHost;
  private @Nullable Secret attached;
  private @Nullable Scrubber scrubber;

  /** Fetches nothing. Refuses a key that the client may not bring. */
  CredentialStage(
      Services services,
      RequestRecord record,
      Client client,
      Policy policy,
      @Nullable Rule rule,
      Authority target,
      RequestHead head)
      throws Refused {
    this.services = services;
    this.record = record;
    this.client = client;
    this.target = target;
    hostRules = policy.credentialHosts().on(target.host());
    guard = policy.foreignGuard(rule, target);
    found = guard == null ? Found.NOTHING : new ForeignCredentials(guard).find(head);
    keepsOwn = authorize(guard, rule) == Foreign.KEEP;
    attaching = rule == null || rule.credential() == null || keepsOwn ? null : rule;
    masksHost = isMaskedHost();
  }

  /** Fetches the attached secret, which comes first, and then those that are only to be masked. */
  CompletableFuture<List<KnownSecrets.Value>> fetch() {
    CompletableFuture<List<KnownSecrets.Value>> all =
        CompletableFuture.completedFuture(new ArrayList<>(hostRules.size()));
    Credential own = credential();
    if (attaching != null && own != null) {
      record.credential(own.name());
      all =
          and(
              all,
              attaching,
              services.secrets().get(own.source(), own.ttl(), client).thenApply(Optional::of));
    }
    for (Rule rule : hostRules) {
      Credential other = Objects.requireNonNull(rule.credential());
      if (other.masked() && !other.equals(own)) {
        all = and(all, rule, toMask(other));
      }
    }
    return all;
  }

  /**
   * What this run has sent is known already. What another may have sent must be read before the
   * host is. With no other run, Vault is asked only for a request that has no credential to wait
   * for.
   */
  private CompletableFuture<Optional<Secret>> toMask(Credential other) {
    boolean required = services.knownSecrets().followsOtherRuns();
    if (!required && attaching != null && other.source() instanceof SecretRef.VaultPath) {
      return CompletableFuture.completedFuture(Optional.empty());
    }
    var stored = services.secrets().getStored(other.source(), other.ttl(), client);
    return required ? stored : stored.exceptionally(outage -> Optional.empty());
  }

  /**
   * The head as the origin gets it. {@code upstreamProxy} is a login that goes with it in the
   * clear.
   */
  RequestHead apply(
      RequestHead head, List<KnownSecrets.Value> values, @Nullable BasicLogin upstreamProxy) {
    Credential credential = credential();
    Secret secret = credential == null ? null : values.get(0).secret();
    attached = secret;
    masksHost = isMaskedHost() || (credential != null && credential.masked());
    if (masksHost || upstreamProxy != null) {
      boolean spared = credential != null && !credential.masked();
      scrubber =
          new Scrubber(
              new WatchedSecrets(
                  services.knownSecrets(),
                  target.host(),
                  spared ? values.subList(1, values.size()) : values,
                  upstreamProxy),
              head,
              () -> record.scrubbed(record.scrubbed() + 1));
    }
    if (guard == null) {
      return head;
    }
    if (keepsOwn) {
      new ForeignCredentials(guard).stripPlaceholders(head.headers());
      return head;
    }
    RequestHead bare = new ForeignCredentials(guard).strip(head);
    return credential == null || secret == null
        ? bare
        : Injector.inject(bare, credential.injection(), secret);
  }

  /** Null if the response passes as it is. */
  @Nullable Scrubber scrubber() {
    return scrubber;
  }

  /** A stream may outlast the time for which a lease can go unused. */
  void keepLease() {
    if (attached != null) {
      services.secrets().stillCarried(attached);
    }
  }

  /** Some servers merge a request's trailers into its headers. */
  void cleanTrailers(HttpHeaders trailers) {
    if (guard != null && !keepsOwn) {
      new ForeignCredentials(guard).strip(trailers);
    }
  }

  /** A 401 may mean that the secret was rotated. */
  void answered(int status) {
    Credential credential = credential();
    if (status == 401 && credential != null && attached != null) {
      services.secrets().rejected(credential.source(), credential.ttl(), client, attached);
    }
  }

  /** Any client's policy can give the host a secret, which an unread response could then show. */
  void revalidateMasking() throws Refused {
    if (!masksHost && isMaskedHost()) {
      throw new Refused(
          Reason.SECRET_IN_RESPONSE,
          "The host has been given a credential, for which this response is not checked. Send the"
              + " request again.");
    }
  }

  /** Refuses if the request would not get, under this policy and rule, what it has got. */
  void revalidate(Policy policy, @Nullable Rule rule, RequestHead head) throws Refused {
    Credential used = credential();
    Credential now = rule == null ? null : rule.credential();
    if (used != null && (now == null || !used.source().equals(now.source()))) {
      throw new Refused(Reason.DENIED_BY_RULE, "The policy has withdrawn its credential.");
    }
    ForeignGuard newGuard = policy.foreignGuard(rule, target);
    if (newGuard == null) {
      return;
    }
    // With no guard, nothing was looked for or removed.
    List<String> passed =
        guard == null
            ? new ForeignCredentials(newGuard).find(head).places()
            : found.places().stream()
                .filter(at -> keepsOwn || guard.allowed().contains(at))
                .toList();
    Foreign action = newGuard.actionFor(passed);
    if (action != null && action != Foreign.KEEP) {
      record.foreign(passed, Foreign.DENY.text());
      throw new Refused(
          Reason.FOREIGN_CREDENTIAL,
          "The policy no longer lets a request bring " + String.join(", ", passed) + ".");
    }
  }

  private @Nullable Credential credential() {
    return attaching == null ? null : attaching.credential();
  }

  private boolean isMaskedHost() {
    return services.knownSecrets().masks(target.host(), services.policies().get());
  }

  private @Nullable Foreign authorize(@Nullable ForeignGuard guard, @Nullable Rule rule)
      throws Refused {
    Foreign action = found.actionUnder(guard);
    if (guard == null || action == null) {
      return null;
    }
    List<String> places =
        found.places().stream().filter(place -> !guard.allowed().contains(place)).toList();
    record.foreign(places, action.text());
    if (action == Foreign.DENY) {
      throw new Refused(Reason.FOREIGN_CREDENTIAL, guard.explain(rule, places));
    }
    return action;
  }

  private static CompletableFuture<List<KnownSecrets.Value>> and(
      CompletableFuture<List<KnownSecrets.Value>> all,
      Rule rule,
      CompletableFuture<Optional<Secret>> next) {
    return all.thenCombine(
        next,
        (values, secret) -> {
          secret.ifPresent(value -> values.add(new KnownSecrets.Value(rule, value)));
          return values;
        });
  }
}
