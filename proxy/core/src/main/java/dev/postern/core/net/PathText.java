package dev.postern.core.net;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.text.Normalizer;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;

/** The steps that servers apply to a path. Until {@link #unicode}, one char stands for one byte. */
final class PathText {
  /** A path that still changes after this many decodings is refused. */
  static final int MAX_DECODINGS = 3;

  /** Unicode's own bound for text that is safe to normalise: UAX #15, section 13. */
  private static final int MAX_MARKS = 30;

  private static final int CASE_PIECE = 32;
  private static final HexFormat HEX = HexFormat.of().withUpperCase();

  private PathText() {}

  /** Whether no step but case folding and {@link #tidy} can change the path. */
  static boolean isPlain(String path) {
    for (int i = 0; i < path.length(); i++) {
      char c = path.charAt(i);
      if (c == '%' || c == ';' || c == '\\' || c >= 0x80) {
        return false;
      }
    }
    return true;
  }

  /** Escapes in upper case and bytes beyond ASCII escaped: spellings that no server tells apart. */
  static String canonical(String path) {
    StringBuilder out = new StringBuilder(path.length());
    int i = 0;
    while (i < path.length()) {
      char c = path.charAt(i);
      int escaped = c == '%' ? Digits.hex(path, i + 1, i + 3) : -1;
      if (escaped >= 0 || c >= 0x80 || c == ' ') {
        out.append('%').append(HEX.toHexDigits((byte) (escaped >= 0 ? escaped : c)));
      } else {
        out.append(c);
      }
      i += escaped >= 0 ? 3 : 1;
    }
    return out.toString();
  }

  /** Decodes {@code %XX} and IIS's {@code %uXXXX}, and leaves any other percent sign. */
  static String decode(String text, int times) {
    if (times == 0 || text.indexOf('%') < 0) {
      return text;
    }
    StringBuilder out = new StringBuilder(text.length());
    int i = 0;
    while (i < text.length()) {
      char c = text.charAt(i);
      int escaped = c == '%' ? Digits.hex(text, i + 1, i + 3) : -1;
      int wide =
          c == '%' && text.regionMatches(true, i, "%u", 0, 2) ? Digits.hex(text, i + 2, i + 6) : -1;
      if (wide >= 0) {
        out.append(bytes(String.valueOf((char) wide)));
        i += 6;
      } else {
        out.append(escaped >= 0 ? (char) escaped : c);
        i += escaped >= 0 ? 3 : 1;
      }
    }
    return decode(out.toString(), times - 1);
  }

  static String bytes(String unicode) {
    return new String(unicode.getBytes(UTF_8), ISO_8859_1);
  }

  /** Reads the bytes as UTF-8, with look-alikes such as the full-width dot made plain. */
  static String unicode(String bytes) {
    for (int i = 0; i < bytes.length(); i++) {
      if (bytes.charAt(i) >= 0x80) {
        return Normalizer.normalize(
            new String(bytes.getBytes(ISO_8859_1), UTF_8), Normalizer.Form.NFKC);
      }
    }
    return bytes;
  }

  /** Whether {@link #unicode} would take long: it sorts each run of marks, in quadratic time. */
  static boolean stacksMarks(String bytes) {
    String text = new String(bytes.getBytes(ISO_8859_1), UTF_8);
    int run = 0;
    for (int i = 0; i < text.length() && run <= MAX_MARKS; i = text.offsetByCodePoints(i, 1)) {
      run = isMark(text.codePointAt(i)) ? run + 1 : 0;
    }
    return run > MAX_MARKS;
  }

  /** The two half-width sound marks are letters that normalise to marks. */
  private static boolean isMark(int codePoint) {
    int type = Character.getType(codePoint);
    return type == Character.NON_SPACING_MARK
        || type == Character.COMBINING_SPACING_MARK
        || codePoint == 0xff9e
        || codePoint == 0xff9f;
  }

  /** Drops {@code ;params} from every segment. */
  static String withoutParams(String path) {
    StringBuilder out = new StringBuilder(path.length());
    boolean inParams = false;
    for (int i = 0; i < path.length(); i++) {
      char c = path.charAt(i);
      inParams = c == ';' || (inParams && c != '/');
      if (!inParams) {
        out.append(c);
      }
    }
    return out.toString();
  }

  /** The text up to the first of {@code stops}. */
  static String before(String text, String stops) {
    for (int i = 0; i < text.length(); i++) {
      if (stops.indexOf(text.charAt(i)) >= 0) {
        return text.substring(0, i);
      }
    }
    return text;
  }

  /** What follows each slash, so {@code /} is one empty segment. */
  static List<String> segments(String path) {
    List<String> segments = new ArrayList<>();
    int from = 1;
    for (int slash = path.indexOf('/', from); slash >= 0; slash = path.indexOf('/', from)) {
      segments.add(path.substring(from, slash));
      from = slash + 1;
    }
    segments.add(path.substring(from));
    return segments;
  }

  /** Upper case first, which also brings the dotless i and the long s to ASCII. */
  static List<String> foldCase(List<String> segments) {
    List<String> folded = new ArrayList<>(segments.size());
    for (String segment : segments) {
      folded.add(upperCase(segment).replace((char) 0x130, 'I'));
    }
    return folded;
  }

  /** In pieces: the JDK copies all that it has so far for each letter that grows, as ß does. */
  private static String upperCase(String text) {
    if (text.length() <= CASE_PIECE) {
      return text.toUpperCase(Locale.ROOT);
    }
    StringBuilder upper = new StringBuilder(text.length());
    for (int from = 0, to; from < text.length(); from = to) {
      to = Math.min(text.length(), from + CASE_PIECE);
      if (to < text.length() && Character.isLowSurrogate(text.charAt(to))) {
        to++;
      }
      upper.append(text.substring(from, to).toUpperCase(Locale.ROOT));
    }
    return upper.toString();
  }

  /** Merges slashes, drops a trailing one, and trims the dots and blanks that Windows ignores. */
  static List<String> tidy(List<String> segments) {
    List<String> tidied = new ArrayList<>(segments.size());
    for (String segment : segments) {
      int end = segment.length();
      while (end > 0 && (segment.charAt(end - 1) == '.' || segment.charAt(end - 1) == ' ')) {
        end--;
      }
      if (end > 0) {
        tidied.add(segment.substring(0, end).strip());
      }
    }
    return tidied;
  }
}
