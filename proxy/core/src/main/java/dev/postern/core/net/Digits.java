package dev.postern.core.net;

/** ASCII-only numbers: the JDK's parsers also take signs and the digits of other scripts. */
final class Digits {
  private Digits() {}

  /** The value of one to five decimal digits, or -1. */
  static int decimal(String text, int from, int to) {
    if (to <= from || to - from > 5) {
      return -1;
    }
    int value = 0;
    for (int i = from; i < to; i++) {
      char c = text.charAt(i);
      if (c < '0' || c > '9') {
        return -1;
      }
      value = value * 10 + (c - '0');
    }
    return value;
  }

  /** The value of one to four hexadecimal digits, or -1. */
  static int hex(String text, int from, int to) {
    if (to <= from || to - from > 4 || to > text.length()) {
      return -1;
    }
    int value = 0;
    for (int i = from; i < to; i++) {
      char c = text.charAt(i);
      int digit = c < 0x80 ? Character.digit(c, 16) : -1;
      if (digit < 0) {
        return -1;
      }
      value = value * 16 + digit;
    }
    return value;
  }
}
