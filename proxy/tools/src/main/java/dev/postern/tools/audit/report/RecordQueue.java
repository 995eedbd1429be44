package dev.postern.tools.audit.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.zip.GZIPOutputStream;

/** Records of one kind for the page, in gzipped parts, of which the oldest can be dropped. */
final class RecordQueue {
  /** A browser spends about as much on a short record as on one of this length. */
  static final int MIN_RECORD_BYTES = 400;

  private static final int PART_BYTES = 1000 * MIN_RECORD_BYTES;

  @SuppressWarnings("ArrayRecordComponent") // Parts are never compared.
  private record Part(byte[] gzip, int records, long weight, Instant newest) {}

  private final String kind;
  private final Deque<Part> parts = new ArrayDeque<>();
  private final StringBuilder lines = new StringBuilder();
  private int records;
  private long partWeight;
  private Instant newest = Instant.MIN;
  private long weight;
  private long dropped;
  private Instant newestDropped = Instant.MIN;

  RecordQueue(String kind) {
    this.kind = kind;
  }

  void add(Instant time, String json) {
    lines.append(json).append('\n');
    records++;
    partWeight += Math.max(MIN_RECORD_BYTES, json.length());
    newest = time.isAfter(newest) ? time : newest;
    if (partWeight >= PART_BYTES) {
      endPart();
    }
  }

  /** Of the parts that are finished. */
  long weight() {
    return weight;
  }

  void dropOldestPart() {
    Part part = parts.remove();
    weight -= part.weight();
    dropped += part.records();
    newestDropped = part.newest().isAfter(newestDropped) ? part.newest() : newestDropped;
  }

  List<byte[]> finish() {
    endPart();
    return parts.stream().map(Part::gzip).toList();
  }

  Optional<String> omission() {
    return dropped == 0
        ? Optional.empty()
        : Optional.of(
            String.format(
                Locale.ROOT,
                "The log is too large for one page. Left out: %,d %s, up to %s. Give the command --since, --until or --client to see them.",
                dropped,
                kind,
                newestDropped));
  }

  private void endPart() {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream gzip = new GZIPOutputStream(bytes)) {
      gzip.write(lines.toString().getBytes(UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    parts.add(new Part(bytes.toByteArray(), records, partWeight, newest));
    weight += partWeight;
    lines.setLength(0);
    records = 0;
    partWeight = 0;
  }
}
