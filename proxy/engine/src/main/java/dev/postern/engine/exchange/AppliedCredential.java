package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Foreign;
import dev.postern.core.policy.ForeignGuard;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.ForeignCredentials;
import dev.postern.engine.credential.PendingCredential;
import dev.postern.engine.credential.Scrubber;
import dev.postern.engine.http.BodyFilter;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.secret.SecretFields;
import dev.postern.engine.secret.Secrets;
import io.netty.handler.codec.http.HttpHeaders;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What follows from the credentials of one request, for as long as it is open.
 *
 * @param attached null if the request goes without a credential
 * @param scrubber null if the response passes as it is
 * @param lacksMasking whether a reload has since given the host its first credential
 */
record AppliedCredential(
    Secrets secrets,
    Client client,
    Decision decision,
    @Nullable Attached attached,
    @Nullable Scrubber scrubber,
    BooleanSupplier lacksMasking) {

  /** The rule's credential, and the secret that was fetched for it. */
  record Attached(PendingCredential pending, Duration ttl, SecretFields secret) {}

  /** The head as the origin gets it. */
  RequestHead to(RequestHead head) throws Refused {
    ForeignGuard guard = decision.keys().guard();
    if (guard == null) {
      return head;
    }
    if (decision.keys().action() == Foreign.KEEP) {
      new ForeignCredentials(guard).stripPlaceholders(head.headers());
      return head;
    }
    RequestHead bare = new ForeignCredentials(guard).strip(head);
    return attached == null ? bare : attached.pending().attach(bare, attached.secret());
  }

  @Nullable BodyFilter uploadFilter() {
    return attached == null ? null : attached.pending().uploadFilter();
  }

  /** Some servers merge a request's trailers into its headers. */
  void cleanTrailers(HttpHeaders trailers) {
    ForeignGuard guard = decision.keys().guard();
    if (guard != null && decision.keys().action() != Foreign.KEEP) {
      new ForeignCredentials(guard).strip(trailers);
    }
  }

  /** A stream may outlast the time for which a lease can go unused. */
  void keepLease() {
    if (attached != null) {
      secrets.stillCarried(attached.secret());
    }
  }

  void answered(int status) {
    if (attached != null && attached.pending().isRejection(status, attached.secret())) {
      secrets.rejected(attached.pending().source(), attached.ttl(), client, attached.secret());
    }
  }
}
