package dev.postern.engine.secret;

import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Misconfigured;
import java.util.Map;

/** A secret of Postern's own, read once from a file or a variable. Reading blocks. */
public final class StartUpSecret {
  private StartUpSecret() {}

  /** {@code key} is the setting that names the secret. */
  public static Secret read(String key, SecretRef ref, Map<String, String> environment)
      throws Misconfigured {
    try {
      return ref instanceof SecretRef.File file
          ? FileStore.read(file.path())
          : SecretValue.check(EnvironmentStore.text(ref, environment));
    } catch (SecretUnavailable e) {
      String place =
          ref instanceof SecretRef.File file ? file.path().toString() : "the variable it names";
      throw new Misconfigured(key + ": cannot use " + place + ": " + e.getMessage(), e);
    }
  }
}
