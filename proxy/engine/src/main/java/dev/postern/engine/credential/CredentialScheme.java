package dev.postern.engine.credential;

import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Cidr;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Injection;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.RequestHead;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One way for a request to carry a secret. Any event loop may call it. */
public interface CredentialScheme {
  /**
   * A request that the policy allows, and the credential of its rule.
   *
   * @param head still with the client's own keys
   * @param privateRanges those that the rule opens
   */
  record Allowed(
      Credential credential,
      Client client,
      Authority target,
      RequestHead head,
      List<Cidr> privateRanges) {}

  boolean serves(Injection injection);

  /** Runs before any lookup or fetch. Null if the request is to go without the credential. */
  @Nullable PendingCredential prepare(Allowed request) throws Refused;
}
