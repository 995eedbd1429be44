package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static dev.postern.app.fuzz.Oracle.orNull;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.server.ForwardedHeaders;
import dev.postern.engine.server.ServerReaders;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Input: the head of a request that a provider has forwarded. */
public final class ForwardedTarget {
  private static final ForwardedHeaders NAMES = new ForwardedHeaders("f-", "token");
  private static final Pattern URL = Pattern.compile("(https?)://([^/?#@\\\\]++)(/[!-~]*+)");

  private ForwardedTarget() {}

  public static void fuzzerTestOneInput(byte[] input) throws Refused {
    HttpRequest request = Requests.head(new String(input, ISO_8859_1));
    RequestHead restored =
        request == null
            ? null
            : orNull(() -> ServerReaders.restore(NAMES, Requests.asHead(request, 0)));
    if (restored == null) {
      return;
    }
    HttpHeaders sent = request.headers();
    Matcher url = URL.matcher(restored.target());
    check(url.matches(), "the target is one URL, with no space or control character");
    same(sent.getAll("f-scheme"), List.of(url.group(1)), "the scheme is the one stated");
    same(sent.getAll("f-path"), List.of(url.group(3)), "the path is the one stated");
    Authority target = Authority.parse(url.group(2), 0);
    same(target.host(), Host.parse(sent.get("f-host")), "the host is the one stated");
    same(target.port(), Integer.valueOf(sent.get("f-port")), "the port is the one stated");
    List<String> hosts = restored.headers().getAll("Host");
    same(hosts.size(), 1, "there is one Host");
    same(
        Authority.parse(hosts.get(0), url.group(1).equals("http") ? 80 : 443),
        target,
        "Host agrees with the target");
    same(
        lines(restored.headers(), "host"),
        lines(sent, "host|token|f-.*"),
        "the provider's headers go, and all others stay");
  }

  private static List<String> lines(HttpHeaders headers, String butNames) {
    return headers.entries().stream()
        .filter(header -> !header.getKey().toLowerCase(Locale.ROOT).matches(butNames))
        .map(header -> header.getKey() + ": " + header.getValue())
        .toList();
  }
}
