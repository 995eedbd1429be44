package dev.postern.vault;

import dev.postern.engine.secret.Secret;
import java.nio.file.Path;
import java.util.List;

/** How Postern authenticates to Vault. */
public sealed interface VaultAuth {
  /** The files that hold the login's credentials. */
  List<Path> secretFiles();

  /** A token that is renewed for as long as Vault allows, but cannot be replaced. */
  record Token(Secret value) implements VaultAuth {
    @Override
    public List<Path> secretFiles() {
      return List.of();
    }
  }

  /** A token in a file that something else, such as Vault Agent, keeps current. */
  record TokenFile(Path path) implements VaultAuth {
    @Override
    public List<Path> secretFiles() {
      return List.of(path);
    }
  }

  /** An AppRole login at {@code auth/<mount>}. */
  record AppRole(String mount, Path roleIdFile, Path secretIdFile) implements VaultAuth {
    @Override
    public List<Path> secretFiles() {
      return List.of(roleIdFile, secretIdFile);
    }
  }

  /** A login at {@code auth/<mount>} with a service account's token. */
  record Kubernetes(String mount, String role, Path tokenFile) implements VaultAuth {
    @Override
    public List<Path> secretFiles() {
      return List.of(tokenFile);
    }
  }

  /** Calls carry no token, which works only through a Vault Proxy that adds its own. */
  record None() implements VaultAuth {
    @Override
    public List<Path> secretFiles() {
      return List.of();
    }
  }
}
