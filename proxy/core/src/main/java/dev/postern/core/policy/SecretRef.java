package dev.postern.core.policy;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Where a secret is kept. Safe to log for the operator; never shown to a sandbox. */
public sealed interface SecretRef {
  /** The stored secrets that this one is, or is made from. All must be kept from a sandbox. */
  default List<SecretRef> stored() {
    return List.of(this);
  }

  /** Whether reading it takes a call to a server or a program. */
  boolean isCostly();

  /**
   * A secret in Vault.
   *
   * @param path as typed for {@code vault kv get}; may hold variables
   * @param field the one that holds the text; null if the shape names the secret's own fields
   * @param post whether the engine is asked with a POST
   * @param parameters the body of that POST; its values may hold them too
   */
  record VaultPath(
      String path,
      @Nullable String field,
      boolean post,
      Map<String, String> parameters,
      Shape shape)
      implements SecretRef {
    /** What is filled in from the client's identity. */
    public static final Pattern VARIABLE =
        Pattern.compile("\\{(?:namespace|template|client|spiffe\\.[1-9]|claim\\.[\\w-]++)}");

    public VaultPath {
      parameters = Map.copyOf(parameters);
    }

    public VaultPath(String path, String field) {
      this(path, field, false, Map.of(), Shape.VALUE);
    }

    @Override
    public boolean isCostly() {
      return true;
    }

    @Override
    public String toString() {
      return "Vault path " + path + (field == null ? "" : ", field " + field);
    }
  }

  /** A file's whole content, less its trailing line breaks. */
  record File(Path path, Shape shape) implements SecretRef {
    public File(Path path) {
      this(path, Shape.VALUE);
    }

    @Override
    public boolean isCostly() {
      return false;
    }

    @Override
    public String toString() {
      return "file " + path;
    }
  }

  /** A variable of Postern's own environment. */
  record Env(String name, Shape shape) implements SecretRef {
    public Env(String name) {
      this(name, Shape.VALUE);
    }

    @Override
    public boolean isCostly() {
      return false;
    }

    @Override
    public String toString() {
      return "environment variable " + name;
    }
  }

  /** The output of a program that the operator's config names. */
  record Command(String name, Shape shape) implements SecretRef {
    @Override
    public boolean isCostly() {
      return true;
    }

    @Override
    public String toString() {
      return "command " + name;
    }
  }

  /**
   * A token that an issuer gives in exchange for stored secrets.
   *
   * @param inputs those secrets, by their keys in the policy
   */
  record Minted(Issuer issuer, Map<String, SecretRef> inputs) implements SecretRef {
    public Minted {
      inputs = Map.copyOf(inputs);
    }

    @Override
    public List<SecretRef> stored() {
      return List.copyOf(inputs.values());
    }

    @Override
    public boolean isCostly() {
      return true;
    }

    @Override
    public String toString() {
      return issuer.toString();
    }
  }
}
