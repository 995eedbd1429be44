package dev.postern.engine.audit;

import java.util.List;

/** Shortens the text that a client chose, for one that has had too many large records. */
final class Brief {
  static final int PATH_BYTES = 256;
  static final int WORD_BYTES = 64;
  private static final int ITEMS = 2;

  /** No valid path holds a space, so no tool can take what is left for a whole one. */
  private static final String CUT = " [cut]";

  private Brief() {}

  static String cut(String text, int maxBytes, JsonLines out) {
    int bytes = 0;
    for (int i = 0; i < text.length(); i++) {
      bytes += JsonLines.widthOf(text.charAt(i));
      if (bytes > maxBytes) {
        out.markTruncated();
        return text.substring(0, i) + CUT;
      }
    }
    return text;
  }

  static List<String> cut(List<String> items, JsonLines out) {
    if (items.size() > ITEMS) {
      out.markTruncated();
    }
    return items.stream().limit(ITEMS).map(item -> cut(item, WORD_BYTES, out)).toList();
  }
}
