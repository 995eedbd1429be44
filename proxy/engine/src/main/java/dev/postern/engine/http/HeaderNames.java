package dev.postern.engine.http;

import dev.postern.core.net.LaxNames;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** Finds and removes headers, by names that are compared as the laxest servers do. */
public final class HeaderNames {
  private HeaderNames() {}

  public static boolean isAmong(CharSequence name, List<String> names) {
    for (int i = 0; i < names.size(); i++) {
      if (LaxNames.alike(name, names.get(i))) {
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
}
