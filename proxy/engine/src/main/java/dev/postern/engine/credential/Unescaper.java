package dev.postern.engine.credential;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.Map;

/**
 * Undoes one layer of the ways in which text is escaped, in any mix, and remembers where each byte
 * came from. Those are percent-encoding, backslash escapes, HTML's character references, the NULs
 * of UTF-16 and UTF-32, and the line breaks of wrapped Base64 or hex.
 */
final class Unescaper {
  private static final int NOTHING = -1;
  private static final int MIN_WRAP = 60;
  private static final int MAX_WRAP = 76;
  private static final int MAX_REFERENCE = 10;

  private static final Map<String, Character> ENTITIES =
      Map.ofEntries(
          Map.entry("amp", '&'),
          Map.entry("lt", '<'),
          Map.entry("gt", '>'),
          Map.entry("quot", '"'),
          Map.entry("apos", '\''),
          Map.entry("sol", '/'),
          Map.entry("bsol", '\\'),
          Map.entry("plus", '+'),
          Map.entry("equals", '='),
          Map.entry("lowbar", '_'),
          Map.entry("period", '.'),
          Map.entry("colon", ':'));

  private byte[] bytes = new byte[0];
  private int length;

  /** Pairs of offsets, decoded and source. From each pair to the next, both advance alike. */
  private int[] offsets = new int[64];

  private int pairs;

  // What the escape that was last read stands for, and where it ends.
  private int value;
  private boolean isCodePoint;
  private int escapeEnd;

  byte[] bytes() {
    return bytes;
  }

  int length() {
    return length;
  }

  /** Where the first escape at or after {@code at} starts, or {@code to}. */
  int nextEscape(byte[] text, int from, int at, int to) {
    int next = nextCandidate(text, at, to);
    while (next < to && !readEscape(text, from, next, to)) {
      next = nextCandidate(text, next + 1, to);
    }
    return next;
  }

  /** A loop with no call in it, which the compiler can make tight. */
  private static int nextCandidate(byte[] text, int from, int to) {
    for (int at = from; at < to; at += Long.BYTES) {
      long word = Words.at(text, at);
      long flags =
          Words.below(word, 0, '\r' + 1) | Words.below(word, '$', 3) | Words.below(word, '\\', 1);
      if (flags != 0 && word != 0) {
        return Math.min(to, at + Words.first(flags));
      }
    }
    return to;
  }

  /** Decodes all of the range. */
  void decode(byte[] text, int from, int to) {
    decode(text, from, to, to - from);
  }

  /** Decodes until {@code margin} bytes have gone by with no escape. Returns where it stopped. */
  int decode(byte[] text, int from, int to, int margin) {
    if (bytes.length < to - from + Words.SLACK) {
      bytes = new byte[to - from + Words.SLACK];
    }
    length = 0;
    pairs = 0;
    int at = from;
    while (true) {
      note(at);
      int limit = Math.min(to, at + 2 * margin);
      int escape = nextEscape(text, from, at, Math.min(to, limit + 2 * MAX_REFERENCE));
      int end = Math.min(escape, limit);
      System.arraycopy(text, at, bytes, length, end - at);
      length += end - at;
      if (escape >= limit) {
        return end;
      }
      append();
      at = escapeEnd;
    }
  }

  /** Where the decoded byte at this offset began. Approximate inside a character. */
  int sourceOffset(int decoded) {
    return translate(decoded, 0, 1);
  }

  int decodedOffset(int source) {
    return Math.min(length, translate(source, 1, 0));
  }

  /** Whether the line break at {@code at} ends a full line of Base64 or hex. */
  static boolean wrapsLine(byte[] text, int from, int at) {
    int end = text[at] == '\n' && at > from && text[at - 1] == '\r' ? at - 1 : at;
    int start = end;
    while (start > from && end - start <= MAX_WRAP && isBase64(text[start - 1])) {
      start--;
    }
    // A digest at the end of a log line, or a rule of dashes, must not hold that line back.
    return end - start >= MIN_WRAP
        && end - start <= MAX_WRAP
        // The search starts afresh after a byte beyond ASCII, so a line may start there too.
        && (start == from || text[start - 1] < 0 || "\r\n\">".indexOf(text[start - 1]) >= 0)
        && !(text[start] == '-' && text[end - 1] == '-');
  }

  /** As {@link #wrapsLine}, but also for a line that may be such once its escapes are undone. */
  static boolean mayWrapLine(byte[] text, int at) {
    int end = text[at] == '\n' && at > 0 && text[at - 1] == '\r' ? at - 1 : at;
    boolean escaped = false;
    for (int i = end - 1; i >= Math.max(0, end - EchoSearch.REACH); i--) {
      boolean escape = "%\\&#;\0".indexOf(text[i]) >= 0 || (text[i] == '\r' && text[i + 1] == 0);
      if (!escape && !isBase64(text[i])) {
        break;
      }
      escaped |= escape;
      if (escaped && end - i >= MIN_WRAP) {
        return true;
      }
    }
    return wrapsLine(text, 0, at);
  }

  private int translate(int offset, int known, int wanted) {
    int low = 0;
    int high = pairs - 1;
    while (low < high) {
      int middle = (low + high + 1) >>> 1;
      if (offsets[2 * middle + known] <= offset) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return offsets[2 * low + wanted] + offset - offsets[2 * low + known];
  }

  private void note(int source) {
    if (2 * pairs == offsets.length) {
      offsets = Arrays.copyOf(offsets, 2 * offsets.length);
    }
    offsets[2 * pairs] = length;
    offsets[2 * pairs++ + 1] = source;
  }

  private void append() {
    if (isCodePoint && value >= 0x80) {
      for (byte b : Character.toString(value).getBytes(UTF_8)) {
        bytes[length++] = b;
      }
    } else if (value != NOTHING) {
      bytes[length++] = (byte) value;
    }
  }

  private boolean readEscape(byte[] text, int from, int at, int to) {
    return switch (text[at]) {
      case '%' -> readNumber(text, at + 1, at + 3, to, 16, false);
      case '\\' -> at + 1 < to && readBackslash(text, at, to);
      case '&' -> readReference(text, at, to);
      case '\r', '\n' -> wrapsLine(text, from, at) && stands(NOTHING, at + 1);
      case 0 -> at > from && text[at - 1] >= ' ' && readNuls(text, at, to);
      default -> false;
    };
  }

  private boolean readBackslash(byte[] text, int at, int to) {
    return switch (text[at + 1]) {
      case 'u' -> readNumber(text, at + 2, at + 6, to, 16, true);
      case 'x' -> readNumber(text, at + 2, at + 4, to, 16, false);
      case 'n' -> stands('\n', at + 2);
      case 'r' -> stands('\r', at + 2);
      case '"', '\'', '/', '\\' -> stands(text[at + 1], at + 2);
      default -> false;
    };
  }

  private boolean readReference(byte[] text, int at, int to) {
    int end = at + 1;
    while (end < Math.min(to - 1, at + MAX_REFERENCE) && text[end] != ';') {
      end++;
    }
    if (end >= to || end < at + 3 || text[end] != ';') {
      return false;
    }
    if (text[at + 1] != '#') {
      Character named = ENTITIES.get(new String(text, at + 1, end - at - 1, ISO_8859_1));
      return named != null && stands(named, end + 1);
    }
    boolean hex = (text[at + 2] | 0x20) == 'x';
    return readNumber(text, at + (hex ? 3 : 2), end, to, hex ? 16 : 10, true)
        && stands(value, end + 1);
  }

  private boolean readNuls(byte[] text, int at, int to) {
    int end = at + 1;
    while (end < Math.min(to, at + 3) && text[end] == 0) {
      end++;
    }
    return end < to && text[end] >= ' ' && stands(NOTHING, end);
  }

  private boolean readNumber(
      byte[] text, int start, int end, int to, int radix, boolean codePoint) {
    if (end > to || start >= end) {
      return false;
    }
    int number = 0;
    for (int at = start; at < end; at++) {
      int digit = Character.digit(text[at], radix);
      if (digit < 0 || number > Character.MAX_CODE_POINT) {
        return false;
      }
      number = number * radix + digit;
    }
    isCodePoint = codePoint;
    return number <= Character.MAX_CODE_POINT && stands(number, end);
  }

  private boolean stands(int meaning, int end) {
    value = meaning;
    escapeEnd = end;
    return true;
  }

  private static boolean isBase64(byte b) {
    return Character.isLetterOrDigit(b) || b == '+' || b == '/' || b == '-' || b == '_';
  }
}
