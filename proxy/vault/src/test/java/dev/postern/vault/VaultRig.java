package dev.postern.vault;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.yaml.YamlFile;
import dev.postern.engine.secret.SecretsRig;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Opens a {@link SecretsRig} whose only store is Vault. */
final class VaultRig {
  private VaultRig() {}

  static SecretsRig open(VaultSettings settings, Map<String, String> environment, Duration deadline)
      throws Misconfigured {
    return new SecretsRig(
        deadline,
        runtime ->
            List.of(
                settings == null
                    ? new UnconfiguredVault(environment)
                    : new Vault(settings, environment, null, runtime, (result, nanos) -> {})));
  }

  /** With the Vault, if any, that these variables name. */
  static SecretsRig open(Map<String, String> environment) throws Misconfigured {
    return open(settings(environment), environment, Duration.ofSeconds(30));
  }

  static VaultSettings settings(Map<String, String> environment) throws Misconfigured {
    YamlFile config = YamlFile.parse(Path.of("config"), "version: 1".getBytes(UTF_8));
    return VaultSection.read(config.root().map("version", "vault").get("vault"), environment);
  }

  static SecretRef token(String path) {
    return new SecretRef.VaultPath(path, "token");
  }
}
