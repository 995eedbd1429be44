package dev.postern.core.net;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.refusal.Refused;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Where Postern itself sends a secret.
 *
 * @param target the path and the query
 */
public record HttpsUrl(Authority authority, String target) {
  private static final Pattern URL = Pattern.compile("(?i)https://([^/?#@]++)([/?][!-~&&[^#]]*+)?");

  public static HttpsUrl parse(String text) throws Refused {
    Matcher parts = URL.matcher(text);
    if (!parts.matches()) {
      throw Refused.badRequest("Write a whole https:// URL, with no login, space or fragment.");
    }
    String target = requireNonNullElse(parts.group(2), "");
    return new HttpsUrl(
        Authority.parse(parts.group(1), Scheme.HTTPS.defaultPort()),
        target.startsWith("/") ? target : "/" + target);
  }

  /** This URL with a path, which starts with a slash, added to its own. */
  public HttpsUrl below(String path) {
    return new HttpsUrl(authority, target.replaceFirst("/+$", "") + path);
  }

  /** The value of a {@code Host} header. */
  public String host() {
    return authority.toString().replaceFirst(":443$", "");
  }

  @Override
  public String toString() {
    return "https://" + host() + target;
  }
}
