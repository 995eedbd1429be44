package dev.postern.tools.audit.review;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.EnumMap;
import java.util.Map;
import java.util.stream.Collectors;

/** Counts what the logs are known to lack, and what they may lack. */
final class Completeness {
  /** A kind of gap, as a field of {@code --json} and in words. */
  enum Gap {
    HEAD("missing_records", "%d earlier record is missing", "%d earlier records are missing"),
    CHAIN(
        "missing_chain_records",
        "an earlier chain's %d record or more is missing",
        "%d records or more of earlier chains are missing"),
    LOST("lost_records", "the proxy lost %d record", "the proxy lost %d records"),
    NEXT_FILE(
        "missing_next_files",
        "%d chain goes on in a file that is not given",
        "%d chains go on in files that are not given"),
    UNFINISHED(
        "unfinished_requests",
        "%d request started and has no record of its end",
        "%d requests started and have no record of their end"),
    OPEN_END(
        "open_ends",
        "%d chain has no clean end, so later records may be missing",
        "%d chains have no clean end, so later records may be missing"),
    OPEN_REQUEST(
        "open_requests",
        "%d request started and has no record of its end yet",
        "%d requests started and have no record of their end yet");

    private final String field;
    private final String one;
    private final String many;

    Gap(String field, String one, String many) {
      this.field = field;
      this.one = one;
      this.many = many;
    }

    /** Whether records are surely missing. A running proxy's whole log has the other gaps too. */
    boolean isCertain() {
      return this != OPEN_END && this != OPEN_REQUEST;
    }

    String text(long count) {
      return (count == 1 ? one : many).replace("%d", Long.toString(count));
    }
  }

  private final Map<Gap, Long> counts = new EnumMap<>(Gap.class);

  void add(Gap gap, long count) {
    // A forged count must not overflow, and cancel the others.
    counts.merge(gap, count, (sum, more) -> sum + Math.min(more, Long.MAX_VALUE - sum));
  }

  boolean isComplete() {
    return counts.isEmpty();
  }

  boolean lacksRecords() {
    return counts.keySet().stream().anyMatch(Gap::isCertain);
  }

  String sentence() {
    return counts.entrySet().stream()
        .map(count -> count.getKey().text(count.getValue()))
        .collect(
            Collectors.joining(
                "; ", lacksRecords() ? "Incomplete: " : "Possibly incomplete: ", "."));
  }

  void addTo(ObjectNode json) {
    json.put("complete", isComplete());
    for (Gap gap : Gap.values()) {
      json.put(gap.field, counts.getOrDefault(gap, 0L));
    }
  }
}
