package dev.postern.core.policy;

import java.time.Duration;
import java.util.List;

/** Where a secret is kept and how a request carries it. Never the secret itself. */
public record Credential(
    String name,
    SecretRef source,
    Injection injection,
    List<String> placeholderEnv,
    Duration ttl,
    boolean masked) {
  /** Worthless: it only lets an SDK start that insists on having a key. */
  public static final String PLACEHOLDER = "postern-placeholder";

  /** Whether a request that went out with {@code used} could go out with this one. */
  boolean canStandIn(Credential used) {
    return source.equals(used.source) && injection.isAsWideAs(used.injection);
  }
}
