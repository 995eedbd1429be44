package dev.postern.engine.exchange;

import static dev.postern.engine.http.HeaderNames.isAmong;

import dev.postern.core.net.QueryString;
import dev.postern.engine.http.HeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;

/**
 * What, beside the request line, could make a server run another method or route.
 *
 * @param methods the values of method overrides, as sent
 */
record OverrideHeaders(List<String> methods, boolean rerouted) {
  private static final List<String> OVERRIDES =
      List.of("x-http-method-override", "x-http-method", "x-method-override");
  private static final List<String> REROUTES =
      List.of("x-original-url", "x-rewrite-url", "x-forwarded-host");

  static OverrideHeaders of(HttpHeaders headers, String target) {
    List<String> methods = new ArrayList<>(QueryString.values(target, QueryString::namesMethod));
    boolean rerouted = false;
    Iterator<Map.Entry<CharSequence, CharSequence>> fields = headers.iteratorCharSequence();
    while (fields.hasNext()) {
      Map.Entry<CharSequence, CharSequence> field = fields.next();
      if (isAmong(field.getKey(), OVERRIDES)) {
        methods.add(field.getValue().toString());
      }
      rerouted |= isAmong(field.getKey(), REROUTES);
    }
    return new OverrideHeaders(methods, rerouted);
  }

  /** Trailers come after the decision, and some servers merge them into the headers. */
  static HttpHeaders withoutOverrides(HttpHeaders trailers) {
    HeaderNames.removeIf(trailers, name -> isAmong(name, OVERRIDES) || isAmong(name, REROUTES));
    return trailers;
  }
}
