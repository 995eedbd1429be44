package dev.postern.tools.audit.review;

import dev.postern.core.refusal.Misconfigured;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The records of many inputs in order of time. A file is open only while the merge is within its
 * period.
 */
final class Merge implements AutoCloseable {
  private final PriorityQueue<Cursor> queue =
      new PriorityQueue<>(
          Comparator.<Cursor, Instant>comparing(cursor -> cursor.time)
              .thenComparingLong(cursor -> cursor.seq));
  private final List<Cursor> cursors = new ArrayList<>();
  private final List<Source> sources;
  private final Skipped skipped;
  private final Progress progress;

  Merge(List<Source> sources, Skipped skipped, Progress progress) {
    this.sources = sources;
    this.skipped = skipped;
    this.progress = progress;
  }

  void read(BiConsumer<Source, Logged> action) throws Misconfigured {
    for (Source source : sources) {
      Cursor cursor = new Cursor(source);
      cursors.add(cursor);
      if (cursor.advance()) {
        queue.add(cursor);
        if (sources.size() > 1 && source.canBeReadTwice()) {
          cursor.close();
        }
      }
    }
    for (Cursor cursor = queue.poll(); cursor != null; cursor = queue.poll()) {
      if (cursor.record != null) {
        action.accept(cursor.source, cursor.record);
      }
      if (cursor.advance()) {
        queue.add(cursor);
      }
    }
  }

  @Override
  public void close() throws Misconfigured {
    for (Cursor cursor : cursors) {
      cursor.close();
    }
  }

  private final class Cursor {
    final Source source;

    @Nullable Lines lines;
    @Nullable Logged record;
    Instant time = Instant.MIN;
    long seq;
    long counted;

    Cursor(Source source) {
      this.source = source;
    }

    boolean advance() throws Misconfigured {
      try {
        if (lines == null) {
          lines = new Lines(source, sources);
        }
        for (String text = lines.next(); text != null; text = lines.next()) {
          progress.line(source);
          record = Logged.parse(text);
          if (record != null) {
            time = record.time();
            seq = record.seq();
            return true;
          }
          if (!text.isEmpty() && lines.number() > counted) {
            counted = lines.number();
            skipped.add(source.name() + ":" + counted);
          }
        }
      } catch (IOException e) {
        throw source.unreadable(e);
      }
      close();
      return false;
    }

    void close() throws Misconfigured {
      try {
        if (lines != null) {
          lines.close();
        }
      } catch (IOException e) {
        throw source.unreadable(e);
      }
      lines = null;
      record = null;
    }
  }
}
