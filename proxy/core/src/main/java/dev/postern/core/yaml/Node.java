package dev.postern.core.yaml;

import java.util.List;

/** A YAML value. SnakeYAML's own nodes take five times the memory, too much for a small heap. */
sealed interface Node {
  /** Counted from 1. */
  int line();

  /**
   * Text, as it was typed.
   *
   * @param plain written with no quotes
   * @param blank empty, or one of YAML's words for null
   * @param merge the key {@code <<}
   */
  record Scalar(int line, String text, boolean plain, boolean blank, boolean merge)
      implements Node {}

  record Sequence(int line, List<Node> items) implements Node {}

  /** Each key is followed by its value. */
  record Mapping(int line, List<Node> keysAndValues) implements Node {
    int size() {
      return keysAndValues.size() / 2;
    }

    Node key(int index) {
      return keysAndValues.get(2 * index);
    }

    Node value(int index) {
      return keysAndValues.get(2 * index + 1);
    }
  }
}
