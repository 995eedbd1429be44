package dev.postern.engine.secret;

import dev.postern.core.policy.SecretRef;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Secrets in Postern's own environment variables. */
public final class EnvironmentStore implements SecretStore {
  private final Map<String, String> environment;

  public EnvironmentStore(Map<String, String> environment) {
    this.environment = Map.copyOf(environment);
  }

  @Override
  public boolean holds(SecretRef ref) {
    return ref instanceof SecretRef.Env;
  }

  @Override
  public CompletableFuture<FetchedSecret> fetch(
      SecretRef ref, @Nullable String owner, @Nullable FetchedSecret renewable) {
    try {
      return CompletableFuture.completedFuture(new FetchedSecret(read(ref)));
    } catch (SecretUnavailable e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  @Override
  public Protection protection(List<SecretRef> refs) {
    List<String> names = refs.stream().map(EnvironmentStore::name).toList();
    return new Protection(List.of(), List.of(), List.of(), names);
  }

  Secret read(SecretRef ref) throws SecretUnavailable {
    String value = environment.get(name(ref));
    if (value == null) {
      throw new SecretUnavailable("it is not set");
    }
    return SecretValue.check(value);
  }

  private static String name(SecretRef ref) {
    return ((SecretRef.Env) ref).name();
  }
}
