package dev.postern.vault;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.net.Authority;
import dev.postern.engine.secret.Protection;
import dev.postern.engine.secret.SecretsRig;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class VaultProtectionTest {
  @Test
  void theUsersLoginIsProtectedEvenWithNoVaultConfigured() throws Exception {
    try (SecretsRig rig = VaultRig.open(Map.of("HOME", "/home/me", "VAULT_CLIENT_KEY", "/k.pem"))) {
      Protection protection = rig.secrets.protections(List.of()).get(0);

      assertThat(protection.variables()).containsExactly("VAULT_TOKEN");
      assertThat(protection.secretFiles())
          .contains(Path.of("/home/me/.vault-token"), Path.of("/k.pem"));
      assertThat(rig.refusal(VaultRig.token("secret/a"))).contains("no Vault is configured");
    }
  }

  @Test
  void theEndpointAndTheTlsFilesAreProtected() throws Exception {
    Map<String, String> environment =
        Map.of(
            "VAULT_ADDR", "https://vault.test",
            "VAULT_CACERT", "/ca.pem",
            "VAULT_CLIENT_CERT", "/c.pem",
            "VAULT_CLIENT_KEY", "/k.pem");

    Protection protection = VaultProtection.of(VaultRig.settings(environment), Map.of());

    assertThat(protection.endpoints()).containsExactly(Authority.parse("vault.test:443", 0));
    assertThat(protection.trustedFiles()).containsExactly(Path.of("/ca.pem"), Path.of("/c.pem"));
    assertThat(protection.secretFiles()).contains(Path.of("/k.pem"));
  }
}
