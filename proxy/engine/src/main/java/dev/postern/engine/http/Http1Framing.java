package dev.postern.engine.http;

import dev.postern.core.net.Limits;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpVersion;
import java.util.List;

/** The one way to read an HTTP/1 message's framing. Any other is refused, on both sides. */
public final class Http1Framing {
  /** A line is kept in Netty's line buffer, which never shrinks, and again as a field. */
  public static final int LINE_COPIES = 2;

  /** Room on a request line for the method and the version. */
  private static final int LINE_OVERHEAD = 64;

  private Http1Framing() {}

  public static HttpDecoderConfig decoderConfig(Limits limits) {
    return new HttpDecoderConfig()
        .setMaxInitialLineLength(limits.maxTargetBytes() + LINE_OVERHEAD)
        .setMaxHeaderSize(limits.maxHeaderBytes())
        .setMaxChunkSize(Integer.MAX_VALUE)
        .setAllowDuplicateContentLengths(false)
        .setStrictLineParsing(true)
        .setValidateHeaders(true);
  }

  /** Whether {@code Transfer-Encoding} is absent, or is HTTP/1.1's {@code chunked} and no more. */
  public static boolean isPlain(HttpMessage message) {
    if (!message.headers().contains(HttpHeaderNames.TRANSFER_ENCODING)) {
      return true;
    }
    List<String> codings = message.headers().getAll(HttpHeaderNames.TRANSFER_ENCODING);
    return codings.size() == 1
        && HttpHeaderValues.CHUNKED.contentEqualsIgnoreCase(codings.get(0))
        && message.protocolVersion().equals(HttpVersion.HTTP_1_1)
        && !message.headers().contains(HttpHeaderNames.CONTENT_LENGTH);
  }

  public static boolean namesWebSocket(HttpMessage message) {
    return message
        .headers()
        .containsValue(HttpHeaderNames.UPGRADE, HttpHeaderValues.WEBSOCKET, true);
  }
}
