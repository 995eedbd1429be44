package dev.postern.app.config;

import dev.postern.vault.VaultPki;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The operator's own CA, in files, Vault or Substrate's pool. All are null when Postern is to make
 * one.
 */
public record CaSettings(
    @Nullable Path cert,
    @Nullable Path key,
    @Nullable VaultPki vault,
    @Nullable Path pool,
    List<Path> alsoTrust) {}
