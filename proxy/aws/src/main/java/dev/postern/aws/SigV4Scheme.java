package dev.postern.aws;

import dev.postern.core.policy.Injection;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.CredentialScheme;
import dev.postern.engine.credential.PendingCredential;
import dev.postern.engine.http.RequestHead;
import org.jspecify.annotations.Nullable;

/** Drops the signature that an SDK made with placeholder keys, and signs with the real ones. */
public final class SigV4Scheme implements CredentialScheme {
  @Override
  public boolean serves(Injection injection) {
    return injection instanceof Injection.SigV4;
  }

  @Override
  public @Nullable PendingCredential prepare(Allowed request) throws Refused {
    RequestHead head = request.head();
    if (Presigned.byAnotherKey(head.target())) {
      return null; // The rule's foreign setting has let it pass, and AWS takes one signature.
    }
    Injection.SigV4 allowed = (Injection.SigV4) request.credential().injection();
    Scope scope = Scope.of(head, allowed);
    return new SignedRequest(request.credential().source(), head, scope, allowed.allowNewKeys());
  }
}
