package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.net.Limits;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.credential.KnownSecrets;
import dev.postern.engine.metrics.Metrics;
import dev.postern.engine.secret.Secrets;
import dev.postern.engine.upstream.AddressGuard;
import java.time.Clock;
import java.util.function.Supplier;

/** What all event loops share. Each of these is safe on any thread, and none blocks. */
public record Services(
    ClientAuthenticator authenticator,
    Supplier<PolicySet> policies,
    AddressGuard guard,
    Secrets secrets,
    KnownSecrets knownSecrets,
    RateLimiter rateLimiter,
    ClientQuotas quotas,
    AuditLog audit,
    Metrics metrics,
    Limits limits,
    Clock clock) {

  Policy policyOf(Client client) throws Refused {
    PolicySet loaded = policies.get();
    Policy policy = loaded.find(client.policy());
    if (policy == null && !loaded.unloaded().isEmpty()) {
      throw new Refused(Reason.UNKNOWN_CLIENT, loaded.whyMissing(client.policy()));
    }
    String namespace = client.namespace();
    if (policy == null || (namespace != null && !policy.isOpenTo(namespace))) {
      throw new Refused(Reason.UNKNOWN_CLIENT, "No loaded policy applies to this sandbox.");
    }
    return policy;
  }
}
