package dev.postern.tools.audit.review;

import dev.postern.core.text.UnicodeInput;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.util.ArrayDeque;
import java.util.HexFormat;
import java.util.List;
import java.util.Queue;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/** An input's lines, without what compressors, shells and log collectors have added. */
final class Lines implements Closeable {
  /** Several times the longest record. The rest of a longer line is dropped. */
  static final int MAX_LENGTH = 256 << 10;

  static final String RECORD_START = "{\"v\":1,\"chain\":\"";

  /**
   * A line's text, and the line as it stands in the input. A joined line has its last piece's
   * number.
   */
  record Line(long number, String text, String raw) {
    Line with(String newText) {
      return new Line(number, newText, raw);
    }
  }

  private final Reader in;
  private final Unwrapper unwrapper;
  private final boolean grows;
  private final List<Source> inputs;
  private final char[] buffer = new char[16 << 10];
  private final StringBuilder line = new StringBuilder();
  private final Queue<Line> ready = new ArrayDeque<>();
  private int position;
  private int limit;
  private long linesRead;
  private boolean afterCarriageReturn;
  private Line current = new Line(0, "", "");

  Lines(InputStream bytes) throws IOException {
    this(bytes, null, List.of());
  }

  /** The source's last line may continue in any of {@code inputs}, after a rotation. */
  Lines(Source source, List<Source> inputs) throws IOException {
    this(source.open(), null, inputs);
  }

  /** Reads one chunk of a growing input. {@code shared} carries split lines between chunks. */
  Lines(InputStream bytes, Unwrapper shared) throws IOException {
    this(bytes, shared, List.of());
  }

  private Lines(InputStream bytes, @Nullable Unwrapper shared, List<Source> inputs)
      throws IOException {
    this.inputs = inputs;
    grows = shared != null;
    unwrapper = shared != null ? shared : new Unwrapper();
    try {
      BufferedInputStream text = atText(decompressed(bytes));
      // Jackson's own reader would fail on a UTF-32 log that was cut inside a character.
      in =
          new InputStreamReader(
              text, UnicodeInput.of(new ByteArrayInputStream(head(text, 4))).charset());
    } catch (IOException e) {
      bytes.close();
      throw e;
    }
  }

  static BufferedInputStream decompressed(InputStream bytes) throws IOException {
    BufferedInputStream in = new BufferedInputStream(bytes);
    return HexFormat.of().formatHex(head(in, 2)).equals("1f8b")
        ? new BufferedInputStream(new GZIPInputStream(in, 16 << 10))
        : in;
  }

  private static byte[] head(BufferedInputStream in, int length) throws IOException {
    in.mark(length);
    byte[] head = in.readNBytes(length);
    in.reset();
    return head;
  }

  /** Refuses other archives, and skips the NULs that logrotate's copytruncate can leave first. */
  private static BufferedInputStream atText(BufferedInputStream in) throws IOException {
    String head = HexFormat.of().formatHex(head(in, 4));
    if (head.matches("28b52ffd|fd377a58|425a683.|504b0304")) {
      throw new IOException("it is compressed, but not with gzip; unpack it, or pipe it to `-`");
    }
    if (head.equals("00000000")) {
      do {
        in.mark(1);
      } while (in.read() == 0);
      in.reset();
    }
    return in;
  }

  /** The number of the line last returned. */
  long number() {
    return current.number;
  }

  /** The line last returned, with its collector's prefix. */
  String raw() {
    return current.raw;
  }

  @Nullable String next() throws IOException {
    while (ready.isEmpty() && read()) {
      String raw = line.toString();
      if (raw.length() == MAX_LENGTH) {
        offer(new Line(++linesRead, raw, raw));
      } else {
        unwrapper.add(++linesRead, raw, this::offer);
      }
    }
    if (ready.isEmpty() && !grows) {
      unwrapper.finish(cut -> offer(cut.with(RotatedRest.complete(cut.text, inputs))));
    }
    if (ready.isEmpty()) {
      return null;
    }
    current = ready.remove();
    return current.text;
  }

  private void offer(Line whole) {
    if (whole.text.length() >= MAX_LENGTH) {
      // Padding must not hide the dropped rest, which other tools would read as a record.
      ready.add(whole.with(whole.text + "..."));
      return;
    }
    String text = whole.text.strip();
    // A restarted proxy that appends to stdout's file begins on its predecessor's torn line.
    // Quotes in strings are escaped, so a sandbox cannot spell this.
    int second = text.indexOf(RECORD_START, 1);
    if (second > 0
        && text.startsWith(RECORD_START.substring(0, Math.min(second, RECORD_START.length())))) {
      ready.add(whole.with(text.substring(0, second)));
      ready.add(new Line(whole.number, text.substring(second), text.substring(second)));
    } else {
      ready.add(whole.with(text));
    }
  }

  private boolean read() throws IOException {
    line.setLength(0);
    while (true) {
      if (position == limit) {
        position = 0;
        limit = Math.max(0, in.read(buffer));
        if (limit == 0) {
          return !line.isEmpty();
        }
      }
      if (afterCarriageReturn && buffer[position] == '\n') {
        position++;
      }
      afterCarriageReturn = false;
      int start = position;
      while (position < limit && buffer[position] != '\n' && buffer[position] != '\r') {
        position++;
      }
      line.append(buffer, start, Math.min(position - start, MAX_LENGTH - line.length()));
      if (position < limit) {
        afterCarriageReturn = buffer[position++] == '\r';
        return true;
      }
    }
  }

  @Override
  public void close() throws IOException {
    in.close();
  }
}
