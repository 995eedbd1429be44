package dev.postern.core.policy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Path;

/**
 * A policy that comes from elsewhere than a file.
 *
 * @param fileName what messages call it, and what it is called if it is copied to a folder
 * @param confined whether its author is not the proxy's operator, so that it may take secrets only
 *     from Vault
 */
public record PolicyText(String fileName, String text, boolean confined) {
  public Path path() {
    return Path.of(fileName);
  }

  byte[] content() {
    return text.getBytes(UTF_8);
  }

  /** Returns the policy that was read from this text, if it asks for no more than it may. */
  Policy permitted(Policy policy) throws Misconfigured {
    for (Credential credential : policy.credentials()) {
      if (confined
          && !credential.source().stored().stream()
              .allMatch(SecretRef.VaultPath.class::isInstance)) {
        throw new Misconfigured(
            policy.credentialLocations().get(credential.name())
                + ": a policy object cannot use the proxy's own files, variables or commands"
                + " (keep the secret in Vault)");
      }
    }
    return policy;
  }
}
