package dev.postern.engine.consent;

import dev.postern.core.policy.Rule;

/** A person's leave for one client to make some requests that no rule allows. */
public interface Grant {
  String id();

  /** It comes after the policy's own rules, and has no credential and no private range. */
  Rule rule();

  /** Counts one request. False if the grant has ended or has no use left. */
  boolean tryUse();

  /** False once it is revoked or has expired. Running out of uses ends no open request. */
  boolean isInForce();
}
