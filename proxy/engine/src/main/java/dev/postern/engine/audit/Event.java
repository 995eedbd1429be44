package dev.postern.engine.audit;

import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A record that has not been added to the chain yet.
 *
 * @param text its fields, from {@code event} up to {@code prev}
 * @param entry where the journal keeps it
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared or changed, and a copy would cost.
record Event(long timeMillis, byte[] text, Journal.@Nullable Entry entry) {
  static final int MAX_LONG_TEXT = 4096;
  private static final int MIN_WEIGHT = 400;
  private static final ThreadLocal<JsonLines> SCRATCH =
      ThreadLocal.withInitial(() -> new JsonLines(32 << 10));

  static Event of(String name, Consumer<JsonLines> fields) {
    JsonLines out = SCRATCH.get();
    out.clear();
    fields.accept(out.field("event", name));
    out.noteTruncation();
    return new Event(System.currentTimeMillis(), Arrays.copyOf(out.bytes(), out.length()), null);
  }

  /** About how many bytes of heap the event holds while it is queued. */
  int weight() {
    return Math.max(MIN_WEIGHT, text.length + 100);
  }
}
