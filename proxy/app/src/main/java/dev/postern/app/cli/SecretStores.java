package dev.postern.app.cli;

import static java.util.Objects.requireNonNull;

import dev.postern.app.config.Config;
import dev.postern.aws.SigV4Scheme;
import dev.postern.core.net.Authority;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.credential.CredentialScheme;
import dev.postern.engine.credential.Injector;
import dev.postern.engine.metrics.Metrics;
import dev.postern.engine.secret.CommandStore;
import dev.postern.engine.secret.EnvironmentStore;
import dev.postern.engine.secret.FileStore;
import dev.postern.engine.secret.SecretRuntime;
import dev.postern.engine.secret.SecretStore;
import dev.postern.engine.secret.Secrets;
import dev.postern.engine.upstream.OwnCalls;
import dev.postern.mint.Minter;
import dev.postern.mint.RegistryScheme;
import dev.postern.vault.UnconfiguredVault;
import dev.postern.vault.Vault;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The one list of secret stores, and of the ways in which a request can carry a secret. */
record SecretStores(List<SecretStore> stored, @Nullable Vault vault, SecretRuntime runtime) {
  static SecretStores open(Config config, Metrics metrics) throws Misconfigured {
    Map<String, String> environment = System.getenv();
    SecretRuntime runtime = SecretRuntime.system();
    Vault vault =
        config.vault() == null
            ? null
            : new Vault(
                config.vault(), environment, config.stateDir(), runtime, metrics::vaultCalled);
    return new SecretStores(
        List.of(
            new FileStore(runtime),
            new EnvironmentStore(environment, runtime),
            new CommandStore(config.commands(), runtime),
            vault != null ? vault : new UnconfiguredVault(environment)),
        vault,
        runtime);
  }

  static List<CredentialScheme> schemes() {
    return List.of(new Injector(), new RegistryScheme(), new SigV4Scheme());
  }

  /** The servers that no rule may reach. */
  List<Authority> endpoints() {
    return stored.stream()
        .flatMap(store -> store.protection(List.of()).endpoints().stream())
        .toList();
  }

  /** Closing the result closes every store: the minter first, since it may yet write to Vault. */
  Secrets withMinting(OwnCalls calls) {
    Minter minter = new Minter(calls, stored, runtime);
    return new Secrets(Stream.concat(Stream.of(minter), stored.stream()).toList(), runtime);
  }

  /** The config loader refuses a CA from Vault without Vault's address. */
  Vault requireVault() {
    return requireNonNull(vault);
  }
}
