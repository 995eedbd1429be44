package dev.postern.app.cli;

import static java.util.Objects.requireNonNull;

import dev.postern.app.config.Config;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.secret.EnvironmentStore;
import dev.postern.engine.secret.FileStore;
import dev.postern.engine.secret.SecretRuntime;
import dev.postern.engine.secret.SecretStore;
import dev.postern.engine.secret.Secrets;
import dev.postern.vault.UnconfiguredVault;
import dev.postern.vault.Vault;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The one list of secret stores. Closing {@code secrets} closes {@code vault} too. */
record SecretStores(Secrets secrets, @Nullable Vault vault) {
  static SecretStores open(Config config) throws Misconfigured {
    Map<String, String> environment = System.getenv();
    SecretRuntime runtime = SecretRuntime.system();
    Vault vault =
        config.vault() == null
            ? null
            : new Vault(config.vault(), environment, config.stateDir(), runtime);
    List<SecretStore> stores =
        List.of(
            new FileStore(runtime),
            new EnvironmentStore(environment),
            vault != null ? vault : new UnconfiguredVault(environment));
    return new SecretStores(new Secrets(stores, runtime), vault);
  }

  /** The config loader refuses a CA from Vault without Vault's address. */
  Vault requireVault() {
    return requireNonNull(vault);
  }
}
