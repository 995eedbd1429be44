package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.policy.Decision;

/** A request or a connection that the policy lets pass. */
interface Authorized {
  Client client();

  Authority target();

  Decision decision();

  record Connection(Client client, Authority target, Decision decision) implements Authorized {}
}
