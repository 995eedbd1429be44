package dev.postern.tools.audit.review;

import dev.postern.engine.audit.Tokens;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Counts by name in bounded memory: when it is full, the less frequent half is forgotten. */
final class Tally {
  static final int MAX_NAMES = 10_000;
  private static final int MAX_NAME_LENGTH = 512;

  private Map<String, Counts> rows = new HashMap<>();
  private long undercount;

  static final class Counts {
    static final List<String> COLUMNS =
        List.of(
            "requests",
            "allow",
            "deny",
            "would_deny",
            "error",
            "bytes_up",
            "bytes_down",
            "scrubbed",
            "foreign",
            "open",
            "interrupted",
            "tokens_in",
            "tokens_out");

    final String name;
    final long[] values = new long[COLUMNS.size()];

    Counts(String name) {
      this.name = name;
    }

    void add(Entry entry) {
      values[0]++;
      int decision = COLUMNS.subList(1, 5).indexOf(entry.decision());
      if (decision >= 0) {
        values[1 + decision]++;
      }
      values[5] += entry.bytesUp();
      values[6] += entry.bytesDown();
      values[7] += entry.scrubbed();
      values[8] += entry.foreign().isEmpty() ? 0 : 1;
      values[9] += entry.open() ? 1 : 0;
      values[10] += entry.interrupted() ? 1 : 0;
      Tokens tokens = Objects.requireNonNullElse(entry.tokens(), Tokens.NONE);
      values[11] += tokens.in();
      values[12] += tokens.out();
    }

    long requests() {
      return values[0];
    }
  }

  void add(String name, Entry entry) {
    rows.computeIfAbsent(name.substring(0, Math.min(name.length(), MAX_NAME_LENGTH)), Counts::new)
        .add(entry);
    if (rows.size() > MAX_NAMES) {
      List<Counts> sorted = top(Integer.MAX_VALUE);
      undercount += sorted.get(MAX_NAMES / 2).requests();
      rows = new HashMap<>();
      sorted.subList(0, MAX_NAMES / 2).forEach(row -> rows.put(row.name, row));
    }
  }

  List<Counts> top(int count) {
    return rows.values().stream()
        .sorted(
            Comparator.comparingLong(Counts::requests).reversed().thenComparing(row -> row.name))
        .limit(count)
        .toList();
  }

  int size() {
    return rows.size();
  }

  /** The most requests that any row can be short of; 0 while all is exact. */
  long undercount() {
    return undercount;
  }
}
