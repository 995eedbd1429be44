package dev.postern.core.operation;

import java.util.Arrays;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** What kind of thing an {@link Operation} names. */
public enum OperationType {
  TOOL,
  RESOURCE,
  PROMPT,
  /** Any other JSON-RPC method of MCP. */
  METHOD,
  QUERY,
  MUTATION,
  SUBSCRIPTION,
  MODEL,
  PROVIDER_TOOL,
  /** What a model provider would fetch. */
  URL;

  public String code() {
    return name().toLowerCase(Locale.ROOT);
  }

  public static @Nullable OperationType of(String code) {
    return Arrays.stream(values()).filter(type -> type.code().equals(code)).findAny().orElse(null);
  }
}
