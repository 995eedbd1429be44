package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.policy.Policy;

/** An authenticated client, with the policy that applies to it now. */
record Caller(Client client, Policy policy) {}
