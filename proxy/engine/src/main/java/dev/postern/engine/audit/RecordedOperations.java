package dev.postern.engine.audit;

import dev.postern.core.operation.Operation;
import dev.postern.core.operation.OperationType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a request's body asked for, as far as a record keeps it: names, and no argument. */
final class RecordedOperations {
  private static final int MAX_OPERATIONS = 32;
  private static final int MAX_NAME_CHARS = 128;

  private final List<Operation> kept = new ArrayList<>();
  private @Nullable String model;
  private boolean truncated;

  /** A WebSocket adds to them with each message. Models after the first count as operations. */
  void add(Operation operation) {
    String whole = operation.recorded();
    String name = whole.substring(0, Math.min(whole.length(), MAX_NAME_CHARS));
    truncated |= name.length() < whole.length();
    if (operation.type() == OperationType.MODEL) {
      model = model == null && !name.isEmpty() ? name : model;
      if (name.isEmpty() || name.equals(model)) {
        return;
      }
    }
    Operation entry = new Operation(operation.type(), name);
    if (!kept.contains(entry)) {
      truncated |= kept.size() == MAX_OPERATIONS;
      if (kept.size() < MAX_OPERATIONS) {
        kept.add(entry);
      }
    }
  }

  List<String> names() {
    return kept.stream().map(Operation::name).toList();
  }

  List<String> types() {
    return kept.stream().map(operation -> operation.type().code()).toList();
  }

  @Nullable String model() {
    return model;
  }

  boolean isTruncated() {
    return truncated;
  }
}
