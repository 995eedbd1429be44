package dev.postern.engine.secret;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Path;
import java.util.Map;

/** How Postern proves itself to Vault. */
public sealed interface VaultAuth {

  /** A token that is renewed for as long as Vault allows, but cannot be replaced. */
  record Token(Secret value) implements VaultAuth {}

  /** A token in a file that something else, such as Vault Agent, keeps current. */
  record TokenFile(Path path) implements VaultAuth {}

  /** An AppRole login at {@code auth/<mount>}. */
  record AppRole(String mount, Path roleIdFile, Path secretIdFile) implements VaultAuth {}

  /** A login at {@code auth/<mount>} with a service account's token. */
  record Kubernetes(String mount, String role, Path tokenFile) implements VaultAuth {}

  /** Calls carry no token, which works only through a Vault Proxy that adds its own. */
  record None() implements VaultAuth {}

  /** The token in {@code VAULT_TOKEN}, or {@link None}. */
  static VaultAuth fromEnvironment(Map<String, String> environment) throws Misconfigured {
    String token = environment.getOrDefault("VAULT_TOKEN", "").strip();
    if (token.isEmpty()) {
      return new None();
    }
    if (!token.chars().allMatch(c -> c > ' ' && c < 0x7f)) {
      throw new Misconfigured("VAULT_TOKEN holds a space, a line break or a non-ASCII character");
    }
    return new Token(Secret.of(token.getBytes(US_ASCII)));
  }
}
