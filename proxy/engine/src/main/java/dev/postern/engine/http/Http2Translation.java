package dev.postern.engine.http;

import dev.postern.core.net.Limits;
import dev.postern.core.refusal.Refused;
import io.netty.handler.codec.http.DefaultHttpHeadersFactory;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValidationUtil;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.util.AsciiString;
import java.util.Iterator;
import java.util.Map;

/**
 * Between HTTP/2 header blocks and heads. What comes in is checked as strictly as HTTP/1.1 is,
 * since it may leave as HTTP/1.1, where a stray line break would start another request.
 */
public final class Http2Translation {
  private Http2Translation() {}

  public static RequestHead request(Http2Headers block, boolean ended) throws Refused {
    CharSequence method = block.method();
    if (method == null
        || method.isEmpty()
        || HttpHeaderValidationUtil.validateToken(method) != -1) {
      throw Refused.badRequest("The :method is missing or is not a token.");
    }
    if (block.status() != null || block.contains(":protocol")) {
      throw Refused.badRequest("A pseudo-header does not belong in this request.");
    }
    HttpHeaders headers = newHeaders();
    CharSequence authority = block.authority();
    if (authority != null) {
      add(headers, HttpHeaderNames.HOST, authority);
      if (block.getAll(HttpHeaderNames.HOST).size() == 1
          && AsciiString.contentEqualsIgnoreCase(authority, block.get(HttpHeaderNames.HOST))) {
        block.remove(HttpHeaderNames.HOST);
      }
    }
    copyFields(block, headers);
    joinCookies(headers);
    requireFewFields(headers);
    HopByHop.strip(headers);
    long length = block.getLong(HttpHeaderNames.CONTENT_LENGTH, -1);
    if (AsciiString.contentEquals(method, "CONNECT")) {
      return new RequestHead("CONNECT", String.valueOf(authority), null, headers, -1, ended, false);
    }
    CharSequence path = block.path();
    CharSequence scheme = block.scheme();
    if (scheme == null || path == null || path.isEmpty()) {
      throw Refused.badRequest("The :scheme or the :path is missing.");
    }
    if (path.charAt(0) != '/' && !AsciiString.contentEquals(path, "*")) {
      throw Refused.badRequest("The :path must start with a slash.");
    }
    return new RequestHead(
            method.toString(), path.toString(), scheme.toString(), headers, length, ended, false)
        .requireAsciiHost();
  }

  public static ResponseHead response(Http2Headers block, boolean ended, boolean toHead)
      throws Refused {
    int code = block.getInt(Http2Headers.PseudoHeaderName.STATUS.value(), 0);
    if (code < 100 || code > 999 || code == 101) {
      throw Refused.badRequest("The :status is missing or impossible.");
    }
    HttpHeaders headers = newHeaders();
    copyFields(block, headers);
    HopByHop.strip(headers);
    ResponseHead.Framing framing;
    if (ended || toHead || ResponseHead.forbidsBody(code)) {
      framing = ResponseHead.Framing.NONE;
    } else if (headers.contains(HttpHeaderNames.CONTENT_LENGTH)
        && !headers.contains(HttpHeaderNames.TRAILER)) {
      framing = ResponseHead.Framing.LENGTH;
    } else {
      framing = ResponseHead.Framing.MARKED;
    }
    return new ResponseHead(HttpResponseStatus.valueOf(code), headers, framing);
  }

  public static HttpHeaders trailers(Http2Headers block) throws Refused {
    HttpHeaders trailers = newHeaders();
    if (copyFields(block, trailers) > 0) {
      throw Refused.badRequest("Trailers cannot hold a pseudo-header.");
    }
    requireFewFields(trailers);
    return HopByHop.stripTrailers(trailers);
  }

  public static Http2Headers block(RequestHead head) {
    return block(head.headers())
        .method(head.method())
        .scheme("https")
        .authority(head.headers().get(HttpHeaderNames.HOST))
        .path(head.target());
  }

  public static Http2Headers block(ResponseHead head) {
    return block(head.headers()).status(head.status().codeAsText());
  }

  public static Http2Headers block(HttpHeaders headers) {
    Http2Headers block = new DefaultHttp2Headers(false);
    Iterator<Map.Entry<CharSequence, CharSequence>> fields = headers.iteratorCharSequence();
    while (fields.hasNext()) {
      Map.Entry<CharSequence, CharSequence> field = fields.next();
      AsciiString name = AsciiString.of(field.getKey()).toLowerCase();
      if (!name.equals(HttpHeaderNames.HOST)) {
        block.add(name, field.getValue());
      }
    }
    return block;
  }

  /** The length of all its names and values. */
  public static long textBytes(Http2Headers block) {
    long bytes = 0;
    for (Map.Entry<CharSequence, CharSequence> field : block) {
      bytes += field.getKey().length() + field.getValue().length();
    }
    return bytes;
  }

  /** Returns how many pseudo-headers it passed over. */
  private static int copyFields(Http2Headers block, HttpHeaders headers) throws Refused {
    int pseudo = 0;
    for (Map.Entry<CharSequence, CharSequence> field : block) {
      if (Http2Headers.PseudoHeaderName.hasPseudoHeaderFormat(field.getKey())) {
        pseudo++;
      } else {
        add(headers, field.getKey(), field.getValue());
      }
    }
    return pseudo;
  }

  private static void add(HttpHeaders headers, CharSequence name, CharSequence value)
      throws Refused {
    try {
      headers.add(name, value);
    } catch (IllegalArgumentException e) {
      throw Refused.badRequest("A header has a character that HTTP does not allow.");
    }
  }

  /** HTTP/2 may split the cookie header; HTTP/1.1 may not (RFC 9113, 8.2.3). */
  private static void joinCookies(HttpHeaders headers) {
    if (headers.contains(HttpHeaderNames.COOKIE)) {
      headers.set(
          HttpHeaderNames.COOKIE, String.join("; ", headers.getAll(HttpHeaderNames.COOKIE)));
    }
  }

  private static void requireFewFields(HttpHeaders fields) throws Refused {
    if (fields.size() > Limits.MAX_FIELDS) {
      throw Refused.badRequest("There are over " + Limits.MAX_FIELDS + " fields.");
    }
  }

  private static HttpHeaders newHeaders() {
    return DefaultHttpHeadersFactory.headersFactory().newHeaders();
  }
}
