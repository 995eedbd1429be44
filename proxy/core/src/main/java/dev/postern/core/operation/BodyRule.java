package dev.postern.core.operation;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The {@code mcp}, {@code graphql} or {@code llm} of a rule. Equal values allow the same. */
public sealed interface BodyRule permits McpAccess, GraphQlAccess, LlmAccess {
  /** Its key in a rule. */
  String key();

  /** Null if the operation may go. Otherwise, words that follow the rule's name. */
  @Nullable String objection(Operation operation);

  String describe();

  /**
   * Whether a person must approve a request for these. {@code all} is the rule's own {@code ask}.
   */
  default boolean asks(List<Operation> operations, boolean all) {
    return all;
  }

  default boolean mayAsk() {
    return false;
  }

  /** How many names it holds. */
  int size();

  /** Whether a body that was read for the other rule would be read alike for this one. */
  default boolean readsAs(@Nullable BodyRule other) {
    return other != null && key().equals(other.key());
  }

  /** Whether the answer depends on more of the operation than an audit record keeps. */
  default boolean needsUnrecorded(Operation operation) {
    return false;
  }
}
