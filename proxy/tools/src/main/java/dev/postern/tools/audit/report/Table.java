package dev.postern.tools.audit.report;

import dev.postern.tools.audit.review.Entry;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * One table of the page. Its memory and its output are bounded, and the page says when either was
 * cut.
 */
final class Table {
  private static final int MOST_ROWS_SHOWN = 500;
  private static final int MOST_BYTES_SHOWN = 600_000;

  /** What decides a table's order, and which rows are evicted when the table is full. */
  enum Ranking {
    BUSIEST(2_000, Comparator.comparingLong(Row::requests).reversed(), "busiest"),
    LARGEST(2_000, Comparator.comparingLong(Row::bytesUp).reversed(), "largest"),
    RAREST(
        20_000,
        Comparator.comparingLong(Row::requests).thenComparingLong(row -> -row.bytesUp()),
        "rarest");

    private final int capacity;

    @SuppressWarnings("ImmutableEnumChecker") // These comparators have no state.
    private final Comparator<Row> order;

    private final String adjective;

    Ranking(int capacity, Comparator<Row> order, String adjective) {
      this.capacity = capacity;
      this.order = order;
      this.adjective = adjective;
    }
  }

  private final Ranking ranking;

  /** Keyed by a string, since a hash map resists hash flooding only with comparable keys. */
  private final Map<String, Row> rows = new LinkedHashMap<>();

  private long requests;
  private long forgotten;

  Table(Ranking ranking) {
    this.ranking = ranking;
  }

  void add(Map<String, String> key, Entry entry, Target target, String client) {
    requests++;
    // Each upload is a row of its own, even where two records have the same id.
    String name =
        ranking == Ranking.LARGEST
            ? Long.toString(requests)
            : String.join("\n", new TreeMap<>(key).values());
    if (rows.size() == ranking.capacity && !rows.containsKey(name)) {
      if (ranking == Ranking.RAREST) {
        // A busy host that was dropped and then came back would pass for a rare one.
        forgotten++;
        return;
      }
      forgetLowerHalf();
    }
    rows.computeIfAbsent(name, unused -> new Row(key)).add(entry, target, client);
  }

  private void forgetLowerHalf() {
    rows.entrySet().stream()
        .sorted(Map.Entry.comparingByValue(ranking.order))
        .skip(ranking.capacity / 2)
        .toList()
        .forEach(
            lower -> {
              forgotten += lower.getValue().requests();
              rows.remove(lower.getKey());
            });
  }

  Map<String, Object> json(Function<Row, Map<String, Object>> describe) {
    List<Map<String, Object>> shown = new ArrayList<>();
    long leftOut = requests;
    long bytes = 0;
    for (Row row : rows.values().stream().sorted(ranking.order).limit(MOST_ROWS_SHOWN).toList()) {
      Map<String, Object> json = describe.apply(row);
      bytes += Page.json(json).length();
      if (bytes > MOST_BYTES_SHOWN) {
        break;
      }
      shown.add(json);
      leftOut -= row.requests();
    }
    return Map.of("requests", requests, "rows", shown, "notes", notes(shown.size(), leftOut));
  }

  private List<String> notes(int shown, long leftOut) {
    List<String> notes = new ArrayList<>();
    if (leftOut > 0) {
      notes.add(
          ("This table has only the %s %s, and the filter searches no others. Left out: %s."
                  + " Run the report on one client, host or period to see more.")
              .formatted(
                  ranking.adjective, Text.count(shown, "row"), Text.count(leftOut, "request")));
    }
    if (forgotten > 0 && ranking == Ranking.BUSIEST) {
      notes.add(
          "There were too many different rows to count them all, so these counts may be low.");
    }
    if (forgotten > 0 && ranking == Ranking.RAREST) {
      notes.add(
          "Only the first %s were counted. Later ones, which may be rarer, had %s."
              .formatted(Text.count(ranking.capacity, "host"), Text.count(forgotten, "request")));
    }
    return notes;
  }
}
