package dev.postern.core.identity;

import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What follows from the way in which a client was identified.
 *
 * @param namesBySni whether an address that it asks for stands for the name in what it sends next
 * @param expires when its certificate or token does
 * @param variables what its identity gives to Vault paths, by names such as {@code claim.sub}
 */
public record Terms(
    Account account, boolean namesBySni, @Nullable Instant expires, Map<String, String> variables) {
  public Terms(Account account, boolean namesBySni) {
    this(account, namesBySni, null, Map.of());
  }
}
