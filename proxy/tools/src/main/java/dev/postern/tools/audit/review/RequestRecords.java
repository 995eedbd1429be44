package dev.postern.tools.audit.review;

import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * Picks one record for each request that a filter accepts: its {@code request} record, or its
 * {@code start} if that is all there is.
 */
final class RequestRecords implements Consumer<Logged> {
  private final Filter filter;
  private final BiConsumer<Entry, Logged> action;

  /** Holds the text, which is far smaller than its tree. */
  private final OpenRequests<String> starts = new OpenRequests<>(this::passOpen);

  RequestRecords(Filter filter, BiConsumer<Entry, Logged> action) {
    this.filter = filter;
    this.action = action;
  }

  @Override
  public void accept(Logged record) {
    if (record.event().equals("start")) {
      starts.started(record.json().path("id").asText(), record.text());
    } else if (record.event().equals("request")) {
      Entry entry = Entry.of(record);
      starts.ended(entry.id(), entry.durationMs(), entry.interrupted());
      pass(entry, record);
    }
  }

  /** Passes on the requests that have no end so far. */
  void flushOpen() {
    starts.flush();
  }

  private void passOpen(String text) {
    Logged record = Objects.requireNonNull(Logged.parse(text));
    pass(Entry.of(record), record);
  }

  void pass(Entry entry, Logged record) {
    if (filter.accepts().test(entry)) {
      action.accept(entry, record);
    }
  }
}
