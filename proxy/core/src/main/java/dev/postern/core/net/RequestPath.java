package dev.postern.core.net;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A request's path. {@link PathPattern} matches its readings, which are worked out on first use, so
 * one instance belongs to one thread at a time.
 */
public final class RequestPath {
  /** For the readings beyond the two that any escape brings. It bounds time and memory. */
  private static final int MAX_EXTRA_BYTES = 64 * 1024;

  /**
   * Not among them is what some servers do decode: IIS's {@code %uXXXX}, and the signed numbers in
   * which Java's URLDecoder finds a control character.
   */
  private static final Pattern STRAY_PERCENT =
      Pattern.compile("%(?!\\p{XDigit}{2}|[uU]\\p{XDigit}{4}|\\+\\p{XDigit}|-0)");

  private final String raw;

  /** With each stray percent sign written as {@code %25}, which is how patterns name it. */
  private final String escaped;

  private final @Nullable DotSegments dots;
  private final int readingCount;
  private final boolean plain;
  private @Nullable RequestPath anchor;
  private @Nullable List<String> segments;
  private @Nullable List<List<String>> readings;
  private @Nullable List<List<String>> looseReadings;

  private RequestPath(String raw, String escaped) {
    this.raw = raw;
    this.escaped = escaped;
    this.dots = DotSegments.in(escaped);
    this.readingCount = PathText.isPlain(escaped) ? 1 : PathReading.count(escaped);
    this.plain = readingCount == 1;
  }

  /** Takes a whole origin-form target, one char for each byte, or {@code *}. */
  public static RequestPath parse(String target) throws Refused {
    if (!target.startsWith("/") && !target.equals("*")) {
      throw malformed("must start with a slash");
    }
    for (int i = 0; i < target.length(); i++) {
      char c = target.charAt(i);
      if (c <= ' ' || c == 0x7f || c > 0xff) {
        throw malformed("holds a space, a control character or unencoded Unicode");
      }
      if (c == '#') {
        throw malformed("holds a fragment (#)");
      }
    }
    int query = target.indexOf('?');
    String raw = query < 0 ? target : target.substring(0, query);
    if (PathText.isPlain(raw)) {
      return new RequestPath(raw, raw);
    }
    String escaped = STRAY_PERCENT.matcher(raw).replaceAll("%25");
    checkEscapes(escaped);
    RequestPath path = new RequestPath(raw, escaped);
    if ((path.readingCount - 2L) * escaped.length() > MAX_EXTRA_BYTES) {
      throw new Refused(
          Reason.BAD_REQUEST,
          414,
          "The path is too long for one that servers could read in "
              + path.readingCount
              + " ways.");
    }
    return path;
  }

  /** The bytes that a decision may have to go through because the path has several readings. */
  public long extraWork() {
    return plain && dots == null ? 0 : (long) readingCount * escaped.length();
  }

  /** Whether some server finds a {@code .} or {@code ..} segment in it. */
  public boolean hasDotSegments() {
    return dots != null;
  }

  @Nullable DotSegments dotSegments() {
    return dots;
  }

  /** The start that no server's handling of dot segments changes. */
  RequestPath anchor() {
    if (anchor == null) {
      anchor = dots == null ? this : new RequestPath(dots.anchor(), dots.anchor());
    }
    return anchor;
  }

  /** As {@link #raw}, with {@code %25} for each percent sign that starts no escape. */
  public String escaped() {
    return escaped;
  }

  /** The path's bytes as sent, without the query. */
  public String raw() {
    return raw;
  }

  /** Whether every server splits and decodes it alike. */
  public boolean isPlain() {
    return plain;
  }

  /** The segments as sent. {@code *} asks about the whole server, and counts as its root. */
  List<String> segments() {
    if (segments == null) {
      segments = PathText.segments(plain ? raw : PathText.canonical(escaped));
    }
    return segments;
  }

  /** The segments under one of {@link PathReading#ALL}; equal readings are often one object. */
  List<String> reading(int index) {
    if (plain) {
      return segments();
    }
    if (readings == null) {
      readings = PathReading.readAll(escaped);
    }
    return readings.get(index);
  }

  /** Every reading with its case folded, both as it is and tidied. */
  List<List<String>> looseReadings() {
    if (looseReadings == null) {
      List<List<String>> loose = new ArrayList<>();
      addLoose(loose, segments());
      if (!plain) {
        Set<List<String>> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        for (int i = 0; i < PathReading.ALL.size(); i++) {
          if (seen.add(reading(i))) {
            addLoose(loose, reading(i));
            if (!escaped.equals(raw)) { // A server may drop a stray percent sign.
              addLoose(loose, reading(i).stream().map(one -> one.replace("%", "")).toList());
            }
          }
        }
      }
      looseReadings = loose;
    }
    return looseReadings;
  }

  static void addLoose(List<List<String>> loose, List<String> reading) {
    List<String> folded = PathText.foldCase(reading);
    if (!loose.contains(folded)) {
      loose.add(folded);
      List<String> tidied = PathText.tidy(folded);
      if (!loose.contains(tidied)) {
        loose.add(tidied);
      }
    }
  }

  private static void checkEscapes(String raw) throws Refused {
    for (int i = raw.indexOf('%'); i >= 0; i = raw.indexOf('%', i + 1)) {
      int escaped = Digits.hex(raw, i + 1, i + 3);
      if (escaped < 0) {
        throw malformed("holds a % that only some servers decode (%u, %+ or %-0); write it as %25");
      }
      if (escaped < ' ' || escaped == 0x7f) {
        throw malformed("holds an encoded control character");
      }
    }
    String decoded = PathText.decode(raw, PathText.MAX_DECODINGS);
    if (!PathText.decode(decoded, 1).equals(decoded)) {
      throw malformed("is percent-encoded too many times over");
    }
    for (int i = 0; i < decoded.length(); i++) {
      char next = i + 1 < decoded.length() ? decoded.charAt(i + 1) : ' ';
      if (decoded.charAt(i) == 0 || isOverlong(decoded.charAt(i), next)) {
        throw malformed("holds an encoded NUL or overlong UTF-8");
      }
    }
    if (PathText.stacksMarks(decoded)) {
      throw malformed("holds too many combining marks in a row");
    }
  }

  private static boolean isOverlong(char lead, char next) {
    return switch (lead) {
      case 0xc0, 0xc1 -> true;
      case 0xe0 -> next >= 0x80 && next < 0xa0;
      case 0xf0 -> next >= 0x80 && next < 0x90;
      case 0xf8, 0xfc -> next >= 0x80 && next < 0x88;
      default -> false;
    };
  }

  private static Refused malformed(String problem) {
    return Refused.badRequest("The path " + problem + ".");
  }

  @Override
  public String toString() {
    return raw;
  }
}
