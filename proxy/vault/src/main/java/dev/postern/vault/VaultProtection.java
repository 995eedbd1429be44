package dev.postern.vault;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.secret.Protection;
import dev.postern.vault.VaultSettings.ClientCertificate;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Lists what would let a sandbox reach Vault, log in to it, or pose as it. */
final class VaultProtection {
  private VaultProtection() {}

  static Protection of(@Nullable VaultSettings settings, Map<String, String> environment)
      throws Misconfigured {
    // The vault command's own login, whether or not Postern uses it.
    List<Path> secret = new ArrayList<>();
    secret.add(Path.of(environment.getOrDefault("HOME", "/"), ".vault-token"));
    secret.add(Path.of(System.getProperty("user.home"), ".vault-token"));
    Path clientKey = VaultSection.path(environment, "VAULT_CLIENT_KEY");
    if (clientKey != null) {
      secret.add(clientKey);
    }
    List<String> variables = List.of("VAULT_TOKEN");
    if (settings == null) {
      return new Protection(List.of(), secret, List.of(), variables);
    }
    secret.addAll(settings.auth().secretFiles());
    List<Path> trusted = new ArrayList<>();
    if (settings.caFile() != null) {
      trusted.add(settings.caFile());
    }
    ClientCertificate client = settings.clientCertificate();
    if (client != null) {
      secret.add(client.key());
      if (!client.cert().equals(client.key())) {
        trusted.add(client.cert());
      }
    }
    return new Protection(List.of(endpoint(settings)), secret, trusted, variables);
  }

  private static Authority endpoint(VaultSettings settings) throws Misconfigured {
    try {
      return new Authority(Host.parse(settings.address().getHost()), settings.port());
    } catch (Refused e) {
      throw new Misconfigured("Vault's address cannot be used: " + e.detail(), e);
    }
  }
}
