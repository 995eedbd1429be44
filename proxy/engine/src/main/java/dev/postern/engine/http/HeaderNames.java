package dev.postern.engine.http;

import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** Compares header names as the laxest servers do. */
public final class HeaderNames {
  private HeaderNames() {}

  /** Ignores case, and takes {@code _} and {@code .} for {@code -}, as CGI and PHP do. */
  public static boolean alike(CharSequence one, CharSequence other) {
    if (one.length() != other.length()) {
      return false;
    }
    for (int i = 0; i < one.length(); i++) {
      if (fold(one.charAt(i)) != fold(other.charAt(i))) {
        return false;
      }
    }
    return true;
  }

  public static boolean isAmong(CharSequence name, List<String> names) {
    for (int i = 0; i < names.size(); i++) {
      if (alike(name, names.get(i))) {
        return true;
      }
    }
    return false;
  }

  public static void removeIf(HttpHeaders headers, Predicate<CharSequence> unwanted) {
    List<CharSequence> found = new ArrayList<>(0);
    for (var fields = headers.iteratorCharSequence(); fields.hasNext(); ) {
      CharSequence name = fields.next().getKey();
      if (unwanted.test(name)) {
        found.add(name);
      }
    }
    found.forEach(headers::remove);
  }

  private static char fold(char c) {
    return c == '_' || c == '.' ? '-' : AsciiString.toLowerCase(c);
  }
}
