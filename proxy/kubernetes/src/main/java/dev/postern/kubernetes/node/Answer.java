package dev.postern.kubernetes.node;

import dev.postern.core.identity.Client;

/** What an address is told. */
sealed interface Answer {
  record Known(Client client) implements Answer {}

  record Denied(String detail) implements Answer {}

  /** Worth waiting for; denied with this detail if nothing changes. */
  record Pending(String detail) implements Answer {}
}
