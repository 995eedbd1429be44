package dev.postern.tools.audit.report;

import dev.postern.tools.audit.review.Entry;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;

/** Sums over some requests, and the period that they cover. */
sealed class Totals permits Row {
  private long requests;
  private long bytesUp;
  private long bytesDown;
  private long scrubbed;
  private long open;
  private long interrupted;
  private Instant first = Instant.MAX;
  private Instant last = Instant.MIN;

  void add(Entry entry) {
    requests++;
    bytesUp = plus(bytesUp, entry.bytesUp());
    bytesDown = plus(bytesDown, entry.bytesDown());
    scrubbed = plus(scrubbed, entry.scrubbed());
    open += entry.open() ? 1 : 0;
    interrupted += entry.interrupted() ? 1 : 0;
    first = entry.time().isBefore(first) ? entry.time() : first;
    last = entry.time().isAfter(last) ? entry.time() : last;
  }

  long requests() {
    return requests;
  }

  long bytesUp() {
    return bytesUp;
  }

  Map<String, Object> json() {
    Map<String, Object> json = new HashMap<>();
    json.put("requests", requests);
    json.put("up", bytesUp);
    json.put("down", bytesDown);
    json.put("scrubbed", scrubbed);
    json.put("open", open);
    json.put("interrupted", interrupted);
    if (requests > 0) {
      json.put("first", Text.time(first));
      json.put("last", Text.time(last));
    }
    return json;
  }

  /** Never goes down, so that one absurd record cannot cancel the others. */
  private static long plus(long sum, long amount) {
    return sum + Math.min(Math.max(amount, 0), Long.MAX_VALUE - sum);
  }
}
