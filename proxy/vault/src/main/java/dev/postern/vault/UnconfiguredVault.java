package dev.postern.vault;

import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.secret.FetchedSecret;
import dev.postern.engine.secret.Protection;
import dev.postern.engine.secret.SecretRequest;
import dev.postern.engine.secret.SecretStore;
import dev.postern.engine.secret.SecretUnavailable;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Refuses Vault paths when no Vault is configured. The user's own login is still protected. */
public final class UnconfiguredVault implements SecretStore {
  private final Protection protection;

  public UnconfiguredVault(Map<String, String> environment) throws Misconfigured {
    this.protection = VaultProtection.of(null, environment);
  }

  @Override
  public boolean holds(SecretRef ref) {
    return ref instanceof SecretRef.VaultPath;
  }

  @Override
  public CompletableFuture<FetchedSecret> fetch(SecretRequest request) {
    return CompletableFuture.failedFuture(
        new SecretUnavailable("no Vault is configured; set VAULT_ADDR or vault.address"));
  }

  @Override
  public Protection protection(List<SecretRef> refs) {
    return protection;
  }
}
