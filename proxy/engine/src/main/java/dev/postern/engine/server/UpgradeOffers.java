package dev.postern.engine.server;

import dev.postern.core.refusal.Refused;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpVersion;
import java.util.regex.Pattern;

/** What becomes of a request's {@code Upgrade} header. */
final class UpgradeOffers {
  /** WebSocket is relayed. The others carry the same request, so their offer can be dropped. */
  private static final Pattern WORKABLE =
      Pattern.compile("(?i)(?:^|[, \\t])(?:websocket|h2c?|http|tls)(?:$|[,/ \\t])");

  private UpgradeOffers() {}

  /**
   * Whether the header is an offer, as RFC 9110, 7.8 defines one. Refuses an offer of only other
   * protocols, such as SPDY: without the switch, the request would mean something else.
   */
  static boolean accept(HttpRequest request) throws Refused {
    HttpHeaders headers = request.headers();
    if (!request.protocolVersion().equals(HttpVersion.HTTP_1_1)
        || !headers.containsValue(HttpHeaderNames.CONNECTION, HttpHeaderValues.UPGRADE, true)) {
      return false;
    }
    String offered = String.join(",", headers.getAll(HttpHeaderNames.UPGRADE));
    if (offered.isBlank() || WORKABLE.matcher(offered).find()) {
      return true;
    }
    throw Refused.badRequest(
        "The request asks for an Upgrade to "
            + (offered.regionMatches(true, 0, "SPDY", 0, 4) ? "SPDY" : "another protocol")
            + ", and the proxy relays only WebSocket. Have the client use WebSocket, or ask for a"
            + " rule with tunnel: true for this host.");
  }
}
