package dev.postern.tools.audit.report;

import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/** Decisions over time, in any order of arrival. Its bars widen as the period grows. */
final class Timeline {
  private static final int MOST_BARS = 150;
  private static final Set<String> DECISIONS = Set.of("allow", "deny", "would_deny", "error");

  /** Each is a multiple of the one before, so that bars merge exactly. After a day they double. */
  private static final List<Long> WIDTHS =
      List.of(1L, 5L, 10L, 30L, 60L, 300L, 600L, 1_800L, 3_600L, 10_800L, 21_600L, 86_400L);

  private NavigableMap<Long, Map<String, Long>> bars = new TreeMap<>();
  private long seconds = 1;

  void add(Instant time, String decision) {
    if (!DECISIONS.contains(decision)) {
      return;
    }
    barAt(time.getEpochSecond()).merge(decision, 1L, Long::sum);
    while ((bars.lastKey() - bars.firstKey()) / seconds >= MOST_BARS) {
      widen();
    }
  }

  private void widen() {
    NavigableMap<Long, Map<String, Long>> narrow = bars;
    bars = new TreeMap<>();
    seconds = WIDTHS.stream().filter(width -> width > seconds).findFirst().orElse(seconds * 2);
    narrow.forEach((start, counts) -> addAll(counts, barAt(start)));
  }

  private Map<String, Long> barAt(long second) {
    return bars.computeIfAbsent(second - Math.floorMod(second, seconds), unused -> new HashMap<>());
  }

  private static void addAll(Map<String, Long> counts, Map<String, Long> sums) {
    counts.forEach((decision, count) -> sums.merge(decision, count, Long::sum));
  }

  Map<String, Long> decisions() {
    Map<String, Long> sums = new HashMap<>();
    bars.values().forEach(counts -> addAll(counts, sums));
    return sums;
  }

  Map<String, Object> json() {
    List<Map<String, Object>> all = new ArrayList<>();
    if (!bars.isEmpty()) {
      for (long start = bars.firstKey(); start <= bars.lastKey(); start += seconds) {
        Instant from = Instant.ofEpochSecond(Math.max(start, Instant.MIN.getEpochSecond()));
        all.add(Map.of("from", Text.time(from), "decisions", bars.getOrDefault(start, Map.of())));
      }
    }
    return Map.of("seconds", seconds, "bars", all);
  }
}
