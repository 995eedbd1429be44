package dev.postern.tools.audit.review;

import java.util.HexFormat;

/** Makes a log's text safe to put on a terminal. */
public final class Printable {
  private Printable() {}

  /** Spells out all but printable ASCII: controls, bidi marks, and look-alike letters too. */
  public static String of(String text) {
    StringBuilder safe = new StringBuilder(text.length());
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c >= ' ' && c <= '~') {
        safe.append(c);
      } else {
        safe.append("\\u").append(HexFormat.of().toHexDigits(c));
      }
    }
    return safe.toString();
  }
}
