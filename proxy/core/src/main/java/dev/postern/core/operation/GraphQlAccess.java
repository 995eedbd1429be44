package dev.postern.core.operation;

import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import org.jspecify.annotations.Nullable;

/** The root fields that a sandbox may select, for each type of operation. */
public record GraphQlAccess(Globs query, Globs mutation, Globs subscription) implements BodyRule {
  public static GraphQlAccess read(YamlValue value) {
    YamlMap map = value.map("query", "mutation", "subscription");
    if (value.isMap() && value.entries().isEmpty()) {
      value.problem("an empty \"graphql\" refuses every request (write {query: [\"*\"]} to read)");
    }
    return new GraphQlAccess(
        fields(map.get("query")), fields(map.get("mutation")), fields(map.get("subscription")));
  }

  private static Globs fields(YamlValue value) {
    return new Globs(value.listOf(GraphQlAccess::field));
  }

  private static String field(String text) throws Refused {
    if (!text.matches("[\\w*]+")) {
      throw Refused.badRequest("Write the name of one root field, as createIssue or \"create*\".");
    }
    return text;
  }

  @Override
  public String key() {
    return "graphql";
  }

  @Override
  public @Nullable String objection(Operation operation) {
    Globs fields =
        switch (operation.type()) {
          case QUERY -> query;
          case MUTATION -> mutation;
          case SUBSCRIPTION -> subscription;
          default -> Globs.NONE;
        };
    // Clients add this field by themselves, and it runs nothing.
    return operation.name().equals("__typename") || fields.matches(operation.name())
        ? null
        : "does not allow the %s (%s: %s)"
            .formatted(operation.shown(), operation.type().code(), fields);
  }

  @Override
  public String describe() {
    return "query %s; mutation %s; subscription %s".formatted(query, mutation, subscription);
  }

  @Override
  public int size() {
    return query.size() + mutation.size() + subscription.size();
  }
}
