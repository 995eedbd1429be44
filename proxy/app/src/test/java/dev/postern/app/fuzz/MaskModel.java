package dev.postern.app.fuzz;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the scrubber should give, worked out slowly on the whole text, one char a byte. */
final class MaskModel {
  static final String SECRET = "ab12/T0ken+9fA2bQ7xZab12";
  private static final Pattern ECHO =
      Pattern.compile(
          "(?=(ab12(?:\\\\?/|(?:%|%25|\\\\u00)2[fF])T0ken(?:\\+|(?:%|%25|\\\\u00)2[bB])9fA2bQ7xZab12))");

  private MaskModel() {}

  static boolean hasEcho(String text) {
    return ECHO.matcher(text).find();
  }

  /** The scrubber's own answer for the text alone, once that is seen to cover each whole echo. */
  static String plain(String text) {
    String out = ScrubberTarget.whole(text);
    Oracle.check(out.length() == text.length(), "a mask keeps the length");
    for (int i = 0; i < out.length(); i++) {
      Oracle.check(out.charAt(i) == text.charAt(i) || out.charAt(i) == '*', "only masks are added");
    }
    for (Matcher echo = ECHO.matcher(text); echo.find(); ) {
      Oracle.check(out.substring(echo.start(1), echo.end(1)).matches("\\*+"), "an echo is masked");
    }
    return out;
  }

  static String grpc(String text) {
    StringBuilder out = new StringBuilder();
    int at = 0;
    while (at + 5 <= text.length()) {
      int end = (int) Math.min(text.length(), at + 5 + number(text, at + 1, 4));
      out.append(text, at, at + 5).append(plain(text.substring(at + 5, end)));
      at = end;
    }
    return out + text.substring(at);
  }

  /** The frames of whole messages. What follows the last of them may be held back. */
  static String webSocket(String text) {
    char[] out = text.toCharArray();
    List<Integer> message = new ArrayList<>();
    int settled = 0;
    for (int at = 0; at + 2 <= text.length(); ) {
      int flags = text.charAt(at);
      int brief = text.charAt(at + 1) & 0x7f;
      int start = at + (brief == 127 ? 10 : brief == 126 ? 4 : 2);
      if (start > text.length() || text.charAt(at + 1) >= 0x80) {
        break;
      }
      long length = brief < 126 ? brief : number(text, at + 2, start - at - 2);
      if (length > text.length() - start) {
        break;
      }
      boolean control = (flags & 8) != 0;
      List<Integer> places = control ? new ArrayList<>() : message;
      for (at = start; at < start + length; at++) {
        places.add(at);
      }
      if (control || flags >= 0x80) {
        mask(out, places);
      }
      settled = message.isEmpty() ? at : settled;
    }
    return new String(out, 0, settled);
  }

  private static void mask(char[] text, List<Integer> places) {
    StringBuilder payload = new StringBuilder();
    places.forEach(at -> payload.append(text[at]));
    String masked = plain(payload.toString());
    for (int i = 0; i < masked.length(); i++) {
      text[places.get(i)] = masked.charAt(i);
    }
    places.clear();
  }

  private static long number(String text, int from, int bytes) {
    long number = 0;
    for (int i = 0; i < bytes; i++) {
      number = (number << 8) | text.charAt(from + i);
    }
    return number;
  }
}
