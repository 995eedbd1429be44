package dev.postern.core.policy;

import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.Location;
import org.jspecify.annotations.Nullable;

/** A policy's answer to one request. */
public sealed interface Decision {
  record Allow(Rule rule) implements Decision {}

  /** Audit mode: the request passes, with no credential and no private range. */
  record WouldDeny(Refused refusal) implements Decision {}

  /** A refusal in every mode, with the name and place of the rule behind it if there is one. */
  record Deny(Refused refusal, @Nullable String rule, @Nullable Location location)
      implements Decision {
    Deny(Refused refusal) {
      this(refusal, null, null);
    }
  }
}
