package dev.postern.engine.http;

import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringTokenizer;
import java.util.function.Consumer;

/** Removes the hop-by-hop headers, which apply to one connection only. */
public final class HopByHop {
  public static final AsciiString KEEP_ALIVE = AsciiString.cached("keep-alive");
  public static final AsciiString PROXY_CONNECTION = AsciiString.cached("proxy-connection");

  private static final AsciiString[] NAMES = {
    HttpHeaderNames.CONNECTION,
    KEEP_ALIVE,
    PROXY_CONNECTION,
    HttpHeaderNames.PROXY_AUTHORIZATION,
    HttpHeaderNames.PROXY_AUTHENTICATE,
    HttpHeaderNames.TE,
    HttpHeaderNames.TRANSFER_ENCODING,
    HttpHeaderNames.UPGRADE,
    AsciiString.cached("http2-settings"),
  };

  private static final int SHORT_LIST_CHARS = 128;

  private HopByHop() {}

  /** {@code TE: trailers} stays, since gRPC servers insist on it and trailers are relayed. */
  public static void strip(HttpHeaders headers) {
    boolean wantsTrailers =
        headers.containsValue(HttpHeaderNames.TE, HttpHeaderValues.TRAILERS, true);
    String first = headers.get(HttpHeaderNames.CONNECTION);
    if (first != null) {
      List<String> all = headers.getAll(HttpHeaderNames.CONNECTION);
      stripNominated(headers, all.size() == 1 ? first : String.join(",", all));
    }
    for (AsciiString name : NAMES) {
      headers.remove(name);
    }
    if (wantsTrailers) {
      headers.set(HttpHeaderNames.TE, HttpHeaderValues.TRAILERS);
    }
  }

  /** Trailers come too late to frame or route a message, but some servers would let them. */
  public static HttpHeaders stripTrailers(HttpHeaders trailers) {
    if (!trailers.isEmpty()) {
      strip(trailers);
      trailers.remove(HttpHeaderNames.HOST);
      trailers.remove(HttpHeaderNames.CONTENT_LENGTH);
      trailers.remove(HttpHeaderNames.TE);
    }
    return trailers;
  }

  private static void stripNominated(HttpHeaders headers, String nominated) {
    if (nominated.length() <= SHORT_LIST_CHARS) {
      forEachRemovable(nominated, headers::remove);
      return;
    }
    // Netty's map has few buckets, so each removal may pass over every field.
    Set<String> names = new HashSet<>();
    forEachRemovable(nominated.toLowerCase(Locale.ROOT), names::add);
    HeaderNames.removeIf(headers, name -> names.contains(name.toString().toLowerCase(Locale.ROOT)));
  }

  private static void forEachRemovable(String nominated, Consumer<String> action) {
    for (var names = new StringTokenizer(nominated, ", \t"); names.hasMoreTokens(); ) {
      String name = names.nextToken();
      // Dropping one of these would change how the next hop frames, routes or decodes the message.
      if (!HttpHeaderNames.HOST.contentEqualsIgnoreCase(name)
          && !HttpHeaderNames.CONTENT_LENGTH.contentEqualsIgnoreCase(name)
          && !HttpHeaderNames.CONTENT_ENCODING.contentEqualsIgnoreCase(name)) {
        action.accept(name);
      }
    }
  }
}
