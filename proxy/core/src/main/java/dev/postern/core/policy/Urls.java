package dev.postern.core.policy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.Authority;
import dev.postern.core.net.QueryString;
import dev.postern.core.net.RequestPath;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Refused;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Turns a method and a URL, as a person types them, into the request that a client would send. */
final class Urls {
  private static final Pattern METHOD = Pattern.compile("[A-Za-z][A-Za-z0-9_-]*");
  private static final Pattern URL = Pattern.compile("(?is)(https?)://([^/?#]*)([^#]*)(?:#.*)?");

  private Urls() {}

  static boolean isWellFormed(String method, String url) {
    return METHOD.matcher(method).matches() && URL.matcher(url).matches();
  }

  static RequestFacts facts(String method, String url) throws Refused {
    Matcher parts = URL.matcher(url);
    if (!METHOD.matcher(method).matches() || !parts.matches()) {
      throw Refused.badRequest("Write a method and a whole URL, as GET https://example.com/path.");
    }
    Scheme scheme = Scheme.valueOf(parts.group(1).toUpperCase(Locale.ROOT));
    Authority authority = Authority.parse(parts.group(2), scheme.defaultPort());
    String target = encoded(parts.group(3).startsWith("/") ? parts.group(3) : "/" + parts.group(3));
    Request request =
        new Request(
            scheme,
            authority,
            method.toUpperCase(Locale.ROOT),
            RequestPath.parse(target),
            QueryString.values(target, QueryString::namesMethod),
            false);
    return new RequestFacts(
        request,
        List.of(),
        null,
        guard -> guard.keysIn(target),
        () -> PushShape.of(request.method(), target, ""),
        List.of(),
        List.of(),
        0);
  }

  private static String encoded(String target) {
    StringBuilder text = new StringBuilder();
    for (byte b : target.getBytes(UTF_8)) {
      text.append(b < 0 || b == ' ' ? "%%%02X".formatted(b & 0xff) : String.valueOf((char) b));
    }
    return text.toString();
  }
}
