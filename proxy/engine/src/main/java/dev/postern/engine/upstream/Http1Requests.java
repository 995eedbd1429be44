package dev.postern.engine.upstream;

import dev.postern.engine.http.Http1Writer;
import dev.postern.engine.http.RequestHead;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.Set;

/** Gives a request the framing and connection headers that HTTP/1.1 needs. */
final class Http1Requests {
  /** Servers answer 411 to these if they state no length. */
  private static final Set<String> EXPECT_A_BODY = Set.of("POST", "PUT", "PATCH");

  private Http1Requests() {}

  static void write(RequestHead head, Http1Writer writer) {
    HttpHeaders headers = head.headers();
    // Only HTTP/2, which alone has a :scheme, can send trailers after a body with a length.
    boolean hasTrailers = head.scheme() != null && headers.contains(HttpHeaderNames.TRAILER);
    boolean chunked = !head.bodyless() && (head.length() < 0 || hasTrailers);
    // The head is left as it is, since a retry may send it over HTTP/2.
    if (head.websocket()) {
      headers = headers.copy().add("Connection", "Upgrade").add("Upgrade", "websocket");
    } else if (chunked && head.length() >= 0) {
      headers = headers.copy().remove(HttpHeaderNames.CONTENT_LENGTH);
    } else if (head.bodyless() && head.length() < 0 && EXPECT_A_BODY.contains(head.method())) {
      headers = headers.copy().add("Content-Length", "0");
    }
    writer.request(head.method(), head.target(), headers, chunked);
  }
}
