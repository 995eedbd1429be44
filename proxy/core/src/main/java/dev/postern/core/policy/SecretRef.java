package dev.postern.core.policy;

import java.nio.file.Path;
import java.util.Map;

/** Where a secret is kept. Safe to log for the operator; never shown to a sandbox. */
public sealed interface SecretRef {

  /**
   * One field of a Vault secret.
   *
   * @param path as typed for {@code vault kv get}; may hold {@code {namespace}}, {@code {template}}
   *     and {@code {client}}
   * @param post whether the engine is asked with a POST
   * @param parameters the body of that POST; its values may hold the same three
   */
  record VaultPath(String path, String field, boolean post, Map<String, String> parameters)
      implements SecretRef {
    public VaultPath {
      parameters = Map.copyOf(parameters);
    }

    public VaultPath(String path, String field) {
      this(path, field, false, Map.of());
    }

    @Override
    public String toString() {
      return "Vault path " + path + ", field " + field;
    }
  }

  /** A file's whole content, less its trailing line breaks. */
  record File(Path path) implements SecretRef {
    @Override
    public String toString() {
      return "file " + path;
    }
  }

  /** A variable of Postern's own environment. */
  record Env(String name) implements SecretRef {
    @Override
    public String toString() {
      return "environment variable " + name;
    }
  }
}
