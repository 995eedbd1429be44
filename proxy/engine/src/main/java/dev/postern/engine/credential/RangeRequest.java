package dev.postern.engine.credential;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.HeaderNames;
import dev.postern.engine.http.RequestHead;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The range of bytes that a client wants. The origin is asked for more at both ends, so that a
 * secret which the range cuts is seen whole, and the client gets only its own part.
 */
final class RangeRequest {
  /** More than {@link CompressedCopy} can hold back. */
  private static final int COMPRESSED_MARGIN = 2 * CompressedCopy.MAX_HELD_BYTES;

  private static final long OPEN = Long.MAX_VALUE / 2;
  private static final List<String> NAMES = List.of("range", "x-ms-range", "request-range");
  private static final Pattern ONE =
      Pattern.compile("(?i)bytes *= *(?:(\\d{1,18}) *- *(\\d{0,18})|-(\\d{1,18}))");

  /** A {@code Content-Range} of bytes. {@code total} is -1 if the origin does not say. */
  record Part(long first, long last, long total) {
    private static final Pattern FORMAT =
        Pattern.compile("(?i)(?:bytes[ =])?(\\d{1,18})-(\\d{1,18})/(\\d{1,18}|\\*)");

    static @Nullable Part parse(String text) {
      Matcher part = FORMAT.matcher(text);
      return part.matches() && Long.parseLong(part.group(1)) <= Long.parseLong(part.group(2))
          ? new Part(
              Long.parseLong(part.group(1)),
              Long.parseLong(part.group(2)),
              part.group(3).equals("*") ? -1 : Long.parseLong(part.group(3)))
          : null;
    }

    long length() {
      return last - first + 1;
    }

    boolean reachesEnd() {
      return last == total - 1;
    }

    @Override
    public String toString() {
      String size = total < 0 ? "*" : Long.toString(total);
      return length() > 0 ? "bytes " + first + "-" + last + "/" + size : "bytes */" + size;
    }
  }

  private final HttpHeaders request;
  private final List<String> names;
  private final long first;
  private final long last;
  private final boolean fromEnd;
  private boolean askedFromStart;

  private RangeRequest(HttpHeaders request, List<String> names, Matcher range) {
    this.request = request;
    this.names = names;
    fromEnd = range.group(3) != null;
    first = Long.parseLong(range.group(fromEnd ? 3 : 1));
    last = fromEnd || range.group(2).isEmpty() ? OPEN : Long.parseLong(range.group(2));
  }

  /**
   * Widens a GET's one range. Several are removed, and the whole is served, as RFC 9110 allows. A
   * range in another unit, or on another method, does not cut the response's bytes, and is left
   * alone.
   */
  static @Nullable RangeRequest widen(RequestHead head) {
    List<String> names = new ArrayList<>(0);
    String value = "";
    boolean agree = true;
    for (var fields = head.headers().iteratorCharSequence(); fields.hasNext(); ) {
      Map.Entry<CharSequence, CharSequence> field = fields.next();
      if (HeaderNames.isAmong(field.getKey(), NAMES)
          && field.getValue().toString().regionMatches(true, 0, "bytes", 0, 5)) {
        agree &= names.isEmpty() || value.contentEquals(field.getValue());
        value = field.getValue().toString();
        names.add(field.getKey().toString());
      }
    }
    if (names.isEmpty() || !head.method().equals("GET")) {
      return null;
    }
    Matcher one = ONE.matcher(value);
    RangeRequest range = one.matches() ? new RangeRequest(head.headers(), names, one) : null;
    if (range == null || !agree || range.last < range.first) {
      names.forEach(head.headers()::remove);
      return null;
    }
    // Azure refuses a checksum of over 4 MiB, and the checksum would cover the wider range.
    head.headers().remove("x-ms-range-get-content-md5").remove("x-ms-range-get-content-crc64");
    range.ask(
        range.fromEnd
            ? "-" + (range.first + EchoSearch.REACH)
            : Math.max(0, range.first - EchoSearch.REACH) + "-" + range.end(EchoSearch.REACH));
    return range;
  }

  /**
   * Compressed bytes can be read only from their start. If {@code got} will not do for that,
   * changes the request so that it can be sent again, and returns true.
   */
  boolean askFromStart(Part got) {
    boolean unsatisfiable = !fromEnd && got.total() >= 0 && first >= got.total();
    if (askedFromStart || unsatisfiable || (got.first() == 0 && got.reachesEnd())) {
      return false;
    }
    askedFromStart = true;
    ask("0-" + end(COMPRESSED_MARGIN));
    return true;
  }

  /** What the client gets of the origin's part. It is empty if the range lies past the end. */
  Part trim(Part got, boolean compressed) throws Refused {
    long total = got.total();
    long start = fromEnd ? Math.max(0, total - first) : first;
    if (total >= 0 && start >= total) {
      return new Part(got.first(), got.first() - 1, total);
    }
    // An origin may send less than it was asked for, and then the client gets less too.
    int margin = compressed ? COMPRESSED_MARGIN : EchoSearch.REACH;
    long end = Math.min(last, got.reachesEnd() ? got.last() : got.last() - margin);
    boolean seesStart = got.first() == 0 || (!compressed && got.first() + margin <= start);
    if (!seesStart || end < start || (fromEnd && total < 0)) {
      throw Scrubber.uncheckableRange();
    }
    return new Part(start, end, total);
  }

  private String end(int margin) {
    return last >= OPEN ? "" : Long.toString(last + margin);
  }

  private void ask(String range) {
    names.forEach(name -> request.set(name, "bytes=" + range));
  }
}
