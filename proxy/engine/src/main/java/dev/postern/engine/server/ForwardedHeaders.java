package dev.postern.engine.server;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.RequestHead;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The headers in which a provider says where a forwarded request was going, and who sent it.
 *
 * @param prefix before {@code scheme}, {@code host}, {@code port} and {@code path}
 */
public record ForwardedHeaders(String prefix, String token) {
  /** HTTP/1.1 lets a header hold spaces, which would end the target in a request line. */
  private static final Pattern PATH = Pattern.compile("/[!-~]*+");

  @Nullable String tokenOf(HttpRequest request) {
    return request.headers().get(token);
  }

  /** The request as its sandbox would have sent it to a proxy. These headers are taken out. */
  RequestHead restore(RequestHead head) throws Refused {
    HttpHeaders headers = head.headers();
    if (headers.getAll(token).size() != 1 || headers.get(token).isEmpty()) {
      throw new Refused(Reason.UNKNOWN_CLIENT, "This port needs one " + token + " header.");
    }
    String schemeText = only(headers, "scheme");
    Scheme scheme = schemeText.equals("http") ? Scheme.HTTP : Scheme.HTTPS;
    String path = only(headers, "path");
    if (!schemeText.equals(scheme.text())
        || !PATH.matcher(path).matches()
        || head.method().equalsIgnoreCase("CONNECT")) {
      throw Refused.badRequest("The forwarded method, scheme or path is not valid.");
    }
    Authority target =
        Authority.parse(Host.requireAscii(only(headers, "host") + ":" + only(headers, "port")), 0);
    headers.remove(token);
    for (String name : headers.names()) {
      if (name.regionMatches(true, 0, prefix, 0, prefix.length())) {
        headers.remove(name);
      }
    }
    headers.set("Host", target.toString().replaceFirst(":" + scheme.defaultPort() + "$", ""));
    return head.withTarget(scheme.text() + "://" + target + path);
  }

  private String only(HttpHeaders headers, String suffix) throws Refused {
    List<String> values = headers.getAll(prefix + suffix);
    if (values.size() != 1) {
      throw Refused.badRequest("This port needs one " + prefix + suffix + " header.");
    }
    return values.get(0);
  }
}
