package dev.postern.core.net;

/** ASCII-only numbers: the JDK's parsers also take signs and the digits of other scripts. */
final class Digits {
  private Digits() {}

  /** The value of one to five decimal digits, or -1. */
  static int decimal(String text, int from, int to) {
    return to - from > 5 ? -1 : value(text, from, to, 10);
  }

  /** The value of one to four hexadecimal digits, or -1. */
  static int hex(String text, int from, int to) {
    return to - from > 4 ? -1 : value(text, from, to, 16);
  }

  private static int value(String text, int from, int to, int radix) {
    if (to <= from || to > text.length()) {
      return -1;
    }
    int value = 0;
    for (int i = from; i < to; i++) {
      char c = text.charAt(i);
      int digit = c < 0x80 ? Character.digit(c, radix) : -1;
      if (digit < 0) {
        return -1;
      }
      value = value * radix + digit;
    }
    return value;
  }
}
