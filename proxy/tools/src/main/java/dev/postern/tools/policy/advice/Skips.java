package dev.postern.tools.policy.advice;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** What was left out of a draft and why, with a few of the hosts. */
final class Skips {
  private static final int MAX_HOSTS = 5;

  private static final class Tally {
    final Set<String> hosts = new LinkedHashSet<>();
    long count;
    boolean more;
  }

  private final Map<String, Tally> byCause = new TreeMap<>();

  /** {@code why} is one of a fixed few. An empty {@code host} is not shown. */
  void add(String why, String host, long count) {
    Tally tally = byCause.computeIfAbsent(why, unused -> new Tally());
    tally.count += count;
    if (tally.hosts.size() >= MAX_HOSTS) {
      tally.more |= !tally.hosts.contains(host);
    } else if (!host.isEmpty()) {
      tally.hosts.add(host);
    }
  }

  long total() {
    return byCause.values().stream().mapToLong(tally -> tally.count).sum();
  }

  List<String> lines() {
    return byCause.entrySet().stream()
        .map(cause -> line(cause.getKey(), cause.getValue()))
        .toList();
  }

  private static String line(String why, Tally tally) {
    String hosts = String.join(", ", tally.hosts) + (tally.more ? " and more" : "");
    return "skipped " + tally.count + ": " + why + (hosts.isEmpty() ? "" : " (" + hosts + ")");
  }
}
