package dev.postern.engine.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.policy.SecretRef;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Secrets in Postern's own environment variables. */
public final class EnvironmentStore implements SecretStore {
  private final Map<String, String> environment;
  private final MonotonicClock time;

  public EnvironmentStore(Map<String, String> environment, SecretRuntime runtime) {
    this.time = runtime.time();
    this.environment = Map.copyOf(environment);
  }

  @Override
  public boolean holds(SecretRef ref) {
    return ref instanceof SecretRef.Env;
  }

  @Override
  public CompletableFuture<FetchedSecret> fetch(SecretRequest request) {
    try {
      SecretRef.Env ref = (SecretRef.Env) request.ref();
      return CompletableFuture.completedFuture(
          SecretParser.fromText(text(ref, environment), ref.shape(), time));
    } catch (SecretUnavailable e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  @Override
  public Protection protection(List<SecretRef> refs) {
    Set<String> names = new LinkedHashSet<>();
    for (SecretRef ref : refs) {
      names.add(name(ref));
      names.addAll(copiesOfFields((SecretRef.Env) ref));
    }
    return new Protection(List.of(), List.of(), List.of(), List.copyOf(names));
  }

  /** The variables that a JSON secret was perhaps put together from. */
  private Set<String> copiesOfFields(SecretRef.Env ref) {
    try {
      SecretFields fields =
          SecretParser.fromText(text(ref, environment), ref.shape(), time).value();
      return SecretCopies.in(
          environment, fields.masked().stream().map(field -> new String(field.reveal(), UTF_8)));
    } catch (SecretUnavailable neverAttached) {
      return Set.of();
    }
  }

  static String text(SecretRef ref, Map<String, String> environment) throws SecretUnavailable {
    String value = environment.get(name(ref));
    if (value == null) {
      throw new SecretUnavailable("it is not set");
    }
    return value;
  }

  private static String name(SecretRef ref) {
    return ((SecretRef.Env) ref).name();
  }
}
