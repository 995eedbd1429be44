package dev.postern.kubernetes.node;

import dev.postern.core.identity.Client;

/** The result of identifying a source address. */
sealed interface IdentityResult {
  record Known(Client client) implements IdentityResult {}

  record Denied(String detail) implements IdentityResult {}

  /**
   * May yet become known. A request waits, and is denied with this detail if the wait times out.
   */
  record Pending(String detail) implements IdentityResult {}
}
