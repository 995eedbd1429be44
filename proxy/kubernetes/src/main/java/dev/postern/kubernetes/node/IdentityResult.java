package dev.postern.kubernetes.node;

import dev.postern.core.identity.Client;

/** What an address is told. */
sealed interface IdentityResult {
  record Known(Client client) implements IdentityResult {}

  record Denied(String detail) implements IdentityResult {}

  /** Worth waiting for; denied with this detail if nothing changes. */
  record Pending(String detail) implements IdentityResult {}
}
