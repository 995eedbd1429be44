package dev.postern.tools.audit.report;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The first few distinct values, and whether there were others. */
final class Sample<T> {
  private static final int SIZE = 4;

  private final List<T> values = new ArrayList<>(1);
  private boolean more;

  void add(T value) {
    if (more || values.contains(value)) {
      return;
    }
    more = values.size() == SIZE;
    if (!more) {
      values.add(value);
    }
  }

  List<T> values() {
    return values;
  }

  boolean hasMore() {
    return more;
  }

  Map<String, Object> json() {
    return Map.of("values", values.stream().map(String::valueOf).toList(), "more", more);
  }
}
