package dev.postern.tools.audit.review;

import com.google.common.collect.Iterables;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Pairs {@code start} records with their {@code request} records, in bounded memory. The id alone
 * pairs them, because a restart may end a request in another chain. The end may be read first, as
 * from {@code cat audit.jsonl*}.
 */
final class OpenRequests<T> {
  /** Several full proxies' worth. */
  private static final int CAPACITY = 50_000;

  /** A request that ends sooner has no {@code start} record. */
  private static final long START_MILLIS = 1000;

  private final Map<String, T> open = new LinkedHashMap<>();
  private final Set<String> endedFirst = new LinkedHashSet<>();
  private final Consumer<T> stillOpen;

  /** {@code stillOpen} gets each start that has no end, and the oldest early if memory is full. */
  OpenRequests(Consumer<T> stillOpen) {
    this.stillOpen = stillOpen;
  }

  void started(String id, T start) {
    if (!endedFirst.remove(id)) {
      open.put(id, start);
    }
    if (open.size() > CAPACITY) {
      stillOpen.accept(removeOldest(open.values()));
    }
  }

  void ended(String id, long durationMillis, boolean interrupted) {
    if (open.remove(id) == null && (interrupted || durationMillis >= START_MILLIS)) {
      endedFirst.add(id);
    }
    if (endedFirst.size() > CAPACITY) {
      removeOldest(endedFirst);
    }
  }

  void flush() {
    open.values().forEach(stillOpen);
    open.clear();
  }

  private static <E> E removeOldest(Iterable<E> all) {
    return Iterables.consumingIterable(all).iterator().next();
  }
}
