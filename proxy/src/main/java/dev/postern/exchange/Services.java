package dev.postern.exchange;

import dev.postern.audit.AuditLog;
import dev.postern.credential.KnownSecrets;
import dev.postern.identity.Client;
import dev.postern.identity.Identifier;
import dev.postern.metrics.Metrics;
import dev.postern.net.Limits;
import dev.postern.policy.Policy;
import dev.postern.policy.PolicySet;
import dev.postern.refusal.Reason;
import dev.postern.refusal.Refused;
import dev.postern.secret.Secrets;
import dev.postern.upstream.AddressGuard;
import java.time.Clock;
import java.util.function.Supplier;

/** What all event loops share. Each of these is safe on any thread, and none blocks. */
public record Services(
    Identifier identifier,
    Supplier<PolicySet> policies,
    AddressGuard guard,
    Secrets secrets,
    KnownSecrets knownSecrets,
    Rates rates,
    Shares shares,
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
