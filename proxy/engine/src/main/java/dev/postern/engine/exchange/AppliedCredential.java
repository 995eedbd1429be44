package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Foreign;
import dev.postern.core.policy.ForeignGuard;
import dev.postern.engine.credential.ForeignCredentials;
import dev.postern.engine.credential.Injector;
import dev.postern.engine.credential.Scrubber;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.Secrets;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What follows from the credentials of one request, for as long as it is open.
 *
 * @param secret the one that is attached, if any
 * @param scrubber null if the response passes as it is
 * @param lacksMasking whether a reload has since given the host its first credential
 */
record AppliedCredential(
    Secrets secrets,
    Client client,
    Decision decision,
    @Nullable Secret secret,
    @Nullable Scrubber scrubber,
    BooleanSupplier lacksMasking) {

  /** The head as the origin gets it. */
  RequestHead to(RequestHead head) {
    ForeignGuard guard = decision.keys().guard();
    if (guard == null) {
      return head;
    }
    if (decision.keys().action() == Foreign.KEEP) {
      new ForeignCredentials(guard).stripPlaceholders(head.headers());
      return head;
    }
    RequestHead bare = new ForeignCredentials(guard).strip(head);
    Credential credential = decision.credential();
    return credential == null || secret == null
        ? bare
        : Injector.inject(bare, credential.injection(), secret);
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
    if (secret != null) {
      secrets.stillCarried(secret);
    }
  }

  /** A 401 may mean that the secret was rotated. */
  void answered(int status) {
    Credential credential = decision.credential();
    if (status == 401 && credential != null && secret != null) {
      secrets.rejected(credential.source(), credential.ttl(), client, secret);
    }
  }
}
