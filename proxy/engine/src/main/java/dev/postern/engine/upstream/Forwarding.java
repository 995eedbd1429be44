package dev.postern.engine.upstream;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.RequestHead;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Plain HTTP as the upstream proxy takes it: a full URL, since most refuse a CONNECT to port 80.
 */
final class Forwarding {
  /** Upstream proxies put their own names in these headers. */
  private static final List<String> SIGNATURES =
      List.of("Via", "X-Cache", "X-Cache-Lookup", "Cache-Status", "Proxy-Status");

  private Forwarding() {}

  static RequestHead request(RequestHead head, Authority target, UpstreamProxy upstreamProxy) {
    HttpHeaders headers = head.headers().copy();
    upstreamProxy.addLogin(headers);
    String url =
        "http://"
            + (target.port() == Scheme.HTTP.defaultPort() ? target.host() : target)
            + (head.target().equals("*") ? "" : head.target());
    return new RequestHead(
        head.method(), url, head.scheme(), headers, head.length(), head.bodyless(), false);
  }

  /**
   * The refusal, if the answer is the upstream proxy's own. Otherwise it takes the upstream proxy's
   * name out.
   */
  static @Nullable Refused screen(
      int status, HttpHeaders headers, Authority target, UpstreamProxy upstreamProxy) {
    boolean marked =
        headers.contains("X-Squid-Error")
            || headers.getAll("Proxy-Status").stream().anyMatch(value -> value.contains("error="));
    if (status == 407 || status == 502 || status == 504 || (status >= 400 && marked)) {
      return upstreamProxy.refusal(target, status);
    }
    SIGNATURES.forEach(headers::remove);
    return null;
  }
}
