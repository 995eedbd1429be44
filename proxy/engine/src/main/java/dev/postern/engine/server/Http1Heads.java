package dev.postern.engine.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.Limits;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.HopByHop;
import dev.postern.engine.http.Http1Framing;
import dev.postern.engine.http.RequestHead;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.handler.codec.http.TooLongHttpLineException;
import java.util.Base64;
import org.jspecify.annotations.Nullable;

/** Reads what the rest of the proxy needs from a decoded HTTP/1 head. */
final class Http1Heads {
  private static final String BASIC = "Basic ";

  private Http1Heads() {}

  /** Takes the hop-by-hop headers out of {@code request}. */
  static RequestHead read(HttpRequest request, Limits limits) throws Refused {
    if (request.decoderResult().isFailure()) {
      throw unreadable(request.decoderResult().cause(), limits);
    }
    HttpVersion version = request.protocolVersion();
    if (!version.equals(HttpVersion.HTTP_1_1) && !version.equals(HttpVersion.HTTP_1_0)) {
      throw Refused.badRequest("Send HTTP/1.1, or agree on HTTP/2 within TLS.");
    }
    if (!Http1Framing.isPlain(request)) {
      throw Refused.badRequest("The only Transfer-Encoding accepted is chunked.");
    }
    HttpHeaders headers = request.headers();
    if (headers.contains(HttpHeaderNames.SEC_WEBSOCKET_KEY1)) {
      // Netty gives that draft's handshake a body of eight bytes, which no header frames.
      throw Refused.badRequest("This draft of WebSocket is obsolete.");
    }
    long length = HttpUtil.getContentLength(request, -1L);
    boolean bodyless = length <= 0 && !headers.contains(HttpHeaderNames.TRANSFER_ENCODING);
    boolean offersUpgrade =
        headers.contains(HttpHeaderNames.UPGRADE) && UpgradeOffers.accept(request);
    boolean websocket =
        offersUpgrade
            && bodyless
            && request.method().equals(HttpMethod.GET)
            && Http1Framing.namesWebSocket(request);
    HopByHop.strip(headers);
    return new RequestHead(
            request.method().name(), request.uri(), null, headers, length, bodyless, websocket)
        .requireAsciiHost();
  }

  /** The password of Basic proxy authentication. The user name means nothing. */
  static @Nullable String proxyPassword(@Nullable String header) {
    if (header == null) {
      return null;
    }
    if (!header.regionMatches(true, 0, BASIC, 0, BASIC.length())) {
      return ""; // Matches no client, so the answer is a 407.
    }
    try {
      String pair =
          new String(Base64.getDecoder().decode(header.substring(BASIC.length()).strip()), UTF_8);
      return pair.substring(pair.indexOf(':') + 1);
    } catch (IllegalArgumentException notBase64) {
      return "";
    }
  }

  private static Refused unreadable(Throwable cause, Limits limits) {
    if (cause instanceof Refused refused) {
      return refused;
    }
    if (cause instanceof TooLongHttpLineException) {
      return new Refused(
          Reason.BAD_REQUEST,
          414,
          "The URL is longer than " + limits.maxTargetBytes() + " bytes (limits.maxTargetBytes).");
    }
    if (cause instanceof TooLongHttpHeaderException) {
      return new Refused(
          Reason.BAD_REQUEST,
          431,
          "The headers are over %d bytes (limits.maxHeaderBytes) or %d fields."
              .formatted(limits.maxHeaderBytes(), Limits.MAX_FIELDS));
    }
    return Refused.badRequest("The request is not valid, unambiguous HTTP/1.1.");
  }
}
