package dev.postern.engine.consent;

import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.policy.Request;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The grants in force. Any event loop may ask, and does so only after a denial. */
public interface Grants {
  /** Those of the client's grants whose rule names this request. */
  Stream<Grant> covering(Client client, Request request);

  boolean reachHost(Client client, Authority target);

  /** The command that would grant a refused request, where the sandbox is to be told of it. */
  @Nullable String commandToGrant(String requestId);
}
