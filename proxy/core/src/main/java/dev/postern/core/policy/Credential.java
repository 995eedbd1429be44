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
}
