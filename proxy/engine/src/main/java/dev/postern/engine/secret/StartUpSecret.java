package dev.postern.engine.secret;

import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Misconfigured;
import java.util.Map;

/** A secret of Postern's own, read once from a file or a variable. It blocks. */
public final class StartUpSecret {
  private StartUpSecret() {}

  /** {@code key} is the setting that names it. */
  public static Secret read(String key, SecretRef ref, Map<String, String> environment)
      throws Misconfigured {
    try {
      return ref instanceof SecretRef.File file
          ? LocalSource.read(file)
          : new LocalSource(environment).read((SecretRef.Env) ref);
    } catch (SecretUnavailable e) {
      String place =
          ref instanceof SecretRef.File file ? file.path().toString() : "the variable it names";
      throw new Misconfigured(key + ": cannot use " + place + ": " + e.getMessage(), e);
    }
  }
}
