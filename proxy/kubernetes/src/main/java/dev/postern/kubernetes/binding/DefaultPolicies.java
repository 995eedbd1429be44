package dev.postern.kubernetes.binding;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The policy of a Pod that names none, by namespace; {@code "*"} stands for the rest. */
public record DefaultPolicies(Map<String, String> byNamespace) {
  public DefaultPolicies {
    byNamespace = Map.copyOf(byNamespace);
  }

  public @Nullable String of(String namespace) {
    return byNamespace.getOrDefault(namespace, byNamespace.get("*"));
  }
}
