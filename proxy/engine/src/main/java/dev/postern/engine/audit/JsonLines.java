package dev.postern.engine.audit;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A reusable buffer of JSON lines. Whatever goes in, only printable ASCII comes out. */
final class JsonLines {
  private static final int MAX_TEXT = 512;
  private static final String HEX = "0123456789abcdef";

  private final int usualSize;
  private byte[] bytes;
  private int length;
  private boolean truncated;

  JsonLines(int usualSize) {
    this.usualSize = usualSize;
    bytes = new byte[usualSize];
  }

  /** How many bytes a char takes inside a string. */
  static int widthOf(char c) {
    return c < ' ' || c > '~' ? 6 : c == '"' || c == '\\' ? 2 : 1;
  }

  byte[] bytes() {
    return bytes;
  }

  int length() {
    return length;
  }

  void clear() {
    length = 0;
    if (bytes.length > 2 * usualSize) {
      bytes = new byte[usualSize];
    }
  }

  /** Appends what another buffer made. */
  JsonLines raw(byte[] json) {
    reserve(json.length);
    System.arraycopy(json, 0, bytes, length, json.length);
    length += json.length;
    return this;
  }

  /** Appends ASCII that is known to need no escape. */
  @SuppressWarnings("deprecation") // It drops high bytes, which ASCII lacks, and is one copy.
  JsonLines raw(String ascii) {
    int count = ascii.length();
    reserve(count);
    ascii.getBytes(0, count, bytes, length);
    length += count;
    return this;
  }

  JsonLines number(long value) {
    return raw(Long.toString(value));
  }

  JsonLines hex(byte[] value) {
    reserve(value.length * 2);
    for (byte b : value) {
      bytes[length++] = (byte) HEX.charAt((b >> 4) & 15);
      bytes[length++] = (byte) HEX.charAt(b & 15);
    }
    return this;
  }

  JsonLines field(String name, long value) {
    return name(name).number(value);
  }

  JsonLines field(String name, boolean value) {
    return name(name).raw(value ? "true" : "false");
  }

  /** Appends nothing for a null. */
  JsonLines field(String name, @Nullable String value) {
    return field(name, value, MAX_TEXT);
  }

  JsonLines field(String name, @Nullable String value, int maxChars) {
    return value == null ? this : name(name).quoted(value, maxChars);
  }

  /** Appends nothing for an empty list. */
  JsonLines field(String name, List<String> values) {
    for (int i = 0; i < values.size(); i++) {
      (i == 0 ? name(name).raw("[") : raw(",")).quoted(values.get(i));
    }
    return values.isEmpty() ? this : raw("]");
  }

  JsonLines quoted(String value) {
    return quoted(value, MAX_TEXT);
  }

  private JsonLines quoted(String value, int maxChars) {
    int count = Math.min(value.length(), maxChars);
    truncated |= count < value.length();
    reserve(count * 6 + 2);
    bytes[length++] = '"';
    for (int i = plainPrefix(value, count); i < count; i++) {
      char c = value.charAt(i);
      if (c == '"' || c == '\\') {
        bytes[length++] = '\\';
        bytes[length++] = (byte) c;
      } else if (c >= ' ' && c <= '~') {
        bytes[length++] = (byte) c;
      } else if (i + 1 < count && Character.isSurrogatePair(c, value.charAt(i + 1))) {
        escape(c);
        escape(value.charAt(++i));
      } else {
        // Strict parsers reject half a surrogate pair.
        escape(Character.isSurrogate(c) ? 0xfffd : c);
      }
    }
    bytes[length++] = '"';
    return this;
  }

  /** Appends up to the first char that needs an escape, and says how many that was. */
  private int plainPrefix(String value, int count) {
    byte[] into = bytes;
    int at = length;
    int done = 0;
    for (; done < count; done++) {
      char c = value.charAt(done);
      if (c < ' ' || c > '~' || c == '"' || c == '\\') {
        break;
      }
      into[at + done] = (byte) c;
    }
    length = at + done;
    return done;
  }

  void markTruncated() {
    truncated = true;
  }

  boolean isTruncated() {
    return truncated;
  }

  /** Appends {@code "truncated":true} if a string was cut since the last call. */
  void noteTruncation() {
    if (truncated) {
      truncated = false;
      field("truncated", true);
    }
  }

  private JsonLines name(String name) {
    return raw(",\"").raw(name).raw("\":");
  }

  private void escape(int c) {
    bytes[length++] = '\\';
    bytes[length++] = 'u';
    for (int shift = 12; shift >= 0; shift -= 4) {
      bytes[length++] = (byte) HEX.charAt((c >> shift) & 15);
    }
  }

  private void reserve(int count) {
    if (length + count > bytes.length) {
      bytes = Arrays.copyOf(bytes, Math.max(bytes.length * 2, length + count));
    }
  }
}
