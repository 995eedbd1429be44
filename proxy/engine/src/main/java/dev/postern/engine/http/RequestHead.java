package dev.postern.engine.http;

import dev.postern.core.net.Host;
import dev.postern.core.refusal.Refused;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A request up to its body, with no hop-by-hop header left. {@code :authority} stands as {@code
 * Host}.
 *
 * @param target the bytes that the client sent, one char each
 * @param scheme HTTP/2's {@code :scheme}
 * @param length the declared length of the body, or -1
 * @param bodyless whether it is known that no body and no trailers follow
 * @param websocket whether the client asks to switch to WebSocket
 */
public record RequestHead(
    String method,
    String target,
    @Nullable String scheme,
    HttpHeaders headers,
    long length,
    boolean bodyless,
    boolean websocket) {
  private static final Pattern UP_TO_PATH = Pattern.compile("\\w++://[^/?#]*+");

  public RequestHead withTarget(String newTarget) {
    return new RequestHead(method, newTarget, scheme, headers, length, bodyless, websocket);
  }

  /** Refuses a host that is not ASCII, in {@code Host}, a CONNECT's target or a full URL. */
  public RequestHead requireAsciiHost() throws Refused {
    for (String host : headers.getAll(HttpHeaderNames.HOST)) {
      Host.requireAscii(host);
    }
    if (!target.startsWith("/")) {
      Matcher origin = UP_TO_PATH.matcher(target);
      Host.requireAscii(origin.lookingAt() ? origin.group() : target);
    }
    return this;
  }

  /** In lower case. Several are joined by commas, and none is empty text. */
  public String contentType() {
    return String.join(",", headers.getAll(HttpHeaderNames.CONTENT_TYPE)).toLowerCase(Locale.ROOT);
  }

  public boolean isHead() {
    return method.equals("HEAD");
  }

  /** Whether sending it a second time can do no harm, and needs nothing that has streamed past. */
  public boolean isReplayable() {
    return bodyless && (method.equals("GET") || isHead() || method.equals("OPTIONS"));
  }
}
