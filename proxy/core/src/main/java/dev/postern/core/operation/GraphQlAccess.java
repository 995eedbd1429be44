package dev.postern.core.operation;

import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The root fields that a sandbox may select, for each type of operation.
 *
 * @param asked the mutations that a person must approve
 */
public record GraphQlAccess(Globs query, Globs mutation, Globs subscription, Globs asked)
    implements BodyRule {
  public static GraphQlAccess read(YamlValue value) {
    YamlMap map = value.map("query", "mutation", "subscription", "ask");
    if (value.isMap() && value.entries().isEmpty()) {
      value.problem("an empty \"graphql\" refuses every request (write {query: [\"*\"]} to read)");
    }
    boolean askAll = Boolean.TRUE.equals(map.get("ask").bool());
    List<String> mutations = new ArrayList<>();
    List<String> asked = new ArrayList<>();
    for (YamlValue item : map.get("mutation").list()) {
      YamlMap entry = item.isMap() ? item.map("name", "ask") : null;
      List<String> names = fields(entry == null ? item : entry.require("name")).patterns();
      mutations.addAll(names);
      if (askAll || (entry != null && Boolean.TRUE.equals(entry.get("ask").bool()))) {
        asked.addAll(names);
      }
    }
    return new GraphQlAccess(
        fields(map.get("query")),
        new Globs(mutations),
        fields(map.get("subscription")),
        new Globs(asked));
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
  public boolean asks(List<Operation> operations, boolean all) {
    return all
        || operations.stream()
            .anyMatch(one -> one.type() == OperationType.MUTATION && asked.resembles(one.name()));
  }

  @Override
  public boolean mayAsk() {
    return asked.size() > 0;
  }

  @Override
  public String describe() {
    return "query %s; mutation %s; subscription %s%s"
        .formatted(query, mutation, subscription, mayAsk() ? "; ask for " + asked : "");
  }

  @Override
  public int size() {
    return query.size() + mutation.size() + subscription.size();
  }
}
