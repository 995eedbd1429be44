package dev.postern.tools.policy.advice;

import dev.postern.core.net.Authority;
import dev.postern.core.operation.Operation;
import dev.postern.core.operation.OperationType;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The names that would have to be added to a rule's {@code mcp}, {@code graphql} or {@code llm}. No
 * new rule can allow them, since a bound never falls through.
 */
final class RefusedOperations {
  private static final int MAX_NAMES = 200;

  /** A sandbox chose the name, so it may hold no wildcard, and nothing that YAML reads. */
  private static final Pattern PLAIN = Pattern.compile("\\w[\\w./-]{0,99}");

  private final Map<String, Set<String>> names = new TreeMap<>();
  private int count;

  void add(Authority host, Operation operation) {
    String key = keyOf(operation.type());
    if (key != null && count < MAX_NAMES && PLAIN.matcher(operation.name()).matches()) {
      Set<String> ofKey = names.computeIfAbsent(host + "  " + key, unused -> new TreeSet<>());
      count += ofKey.add(operation.name()) ? 1 : 0;
    }
  }

  String comment() {
    StringBuilder text = new StringBuilder();
    names.forEach((key, all) -> text.append("#   " + key + ": " + all + "\n"));
    return text.isEmpty()
        ? ""
        : "\n# Refused requests asked for these. To allow one, add it to the rule that refused it.\n"
            + text;
  }

  /** Null where the log has no name. */
  private static @Nullable String keyOf(OperationType type) {
    return switch (type) {
      case TOOL, PROMPT, METHOD -> "mcp." + type.code() + "s";
      case QUERY, MUTATION, SUBSCRIPTION -> "graphql." + type.code();
      case MODEL -> "llm.models";
      case PROVIDER_TOOL -> "llm.providerTools";
      case RESOURCE, URL -> null;
    };
  }
}
