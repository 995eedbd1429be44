package dev.postern.engine.credential;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.net.QueryString;
import dev.postern.core.policy.Foreign;
import dev.postern.core.policy.ForeignGuard;
import dev.postern.core.policy.Injection;
import dev.postern.engine.http.HeaderNames;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.toolenv.ToolEnvironment;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds and removes the credentials that a client brings itself. */
public final class ForeignCredentials {
  private static final List<String> HEADERS =
      List.of(
          "authorization",
          "cookie",
          "api-key",
          "apikey",
          "x-api-key",
          "x-apikey",
          "x-api-token",
          "x-auth-key",
          "x-auth-token",
          "x-access-token",
          "x-goog-api-key",
          "x-amz-security-token",
          "x-functions-key",
          "ocp-apim-subscription-key",
          "private-token",
          "job-token",
          "deploy-token",
          "x-vault-token",
          "x-jfrog-art-api",
          "x-nuget-apikey",
          "dd-api-key",
          "xi-api-key");

  private static final List<String> PARAMETERS =
      List.of(
          "access_token",
          "api_key",
          "apikey",
          "auth_token",
          "bearer_token",
          "client_secret",
          "job_token",
          "key",
          "oauth_token",
          "private_token",
          "subscription-key",
          "token");

  private static final Pattern WORTHLESS =
      Pattern.compile("(?i:bearer|token)?|([^\\s;,=]{1,64} *[ =.])?" + ToolEnvironment.PLACEHOLDER);

  private static final String SUBPROTOCOL = "header:sec-websocket-protocol";

  /**
   * What a request brings. No name in it is the client's own text.
   *
   * @param places those that hold a key, such as {@code header:cookie}, allowed ones too
   * @param entangled whether one of them cannot be removed without other text
   */
  public record Found(List<String> places, boolean entangled) {
    public static final Found NOTHING = new Found(List.of(), false);

    /** Null if there is nothing to act on. */
    public @Nullable Foreign actionUnder(@Nullable ForeignGuard guard) {
      Foreign action = guard == null || places.isEmpty() ? null : guard.actionFor(places);
      return action == Foreign.STRIP && entangled ? Foreign.DENY : action;
    }
  }

  private final ForeignGuard guard;

  public ForeignCredentials(ForeignGuard guard) {
    this.guard = guard;
  }

  public Found find(RequestHead head) {
    Set<String> places = new TreeSet<>();
    for (var fields = head.headers().iteratorCharSequence(); fields.hasNext(); ) {
      Map.Entry<CharSequence, CharSequence> field = fields.next();
      String place = header(field.getKey());
      if (place != null && !isWorthless(field.getValue().toString())) {
        places.add(place);
      }
    }
    boolean entangled = false;
    for (QueryString.Parameter parameter : QueryString.parameters(head.target())) {
      String place = parameter(parameter.name());
      if (place != null && !parameter.value().isEmpty()) {
        boolean stuck = !parameter.certain() && isGuarded(place);
        entangled |= stuck;
        if (stuck || !isPlaceholder(parameter.value())) {
          places.add(place);
        }
      }
    }
    if (head.websocket()
        && subprotocols(head.headers()).stream().anyMatch(one -> isKey(one) && !isWorthless(one))) {
      places.add(SUBPROTOCOL);
    }
    return places.isEmpty() ? Found.NOTHING : new Found(List.copyOf(places), entangled);
  }

  /** Empties every guarded place, of placeholders too. An empty parameter stays. */
  public RequestHead strip(RequestHead head) {
    strip(head.headers());
    if (head.websocket() && isGuarded(SUBPROTOCOL)) {
      List<String> offered = subprotocols(head.headers());
      if (offered.removeIf(ForeignCredentials::isKey)) {
        head.headers().remove(HttpHeaderNames.SEC_WEBSOCKET_PROTOCOL);
        if (!offered.isEmpty()) {
          head.headers().set("Sec-WebSocket-Protocol", String.join(", ", offered));
        }
      }
    }
    return head.target().indexOf('?') < 0
        ? head
        : head.withTarget(
            QueryString.without(
                head.target(), (name, value) -> !value.isEmpty() && isGuarded(parameter(name))));
  }

  public void strip(HttpHeaders fields) {
    HeaderNames.removeIf(fields, name -> isGuarded(header(name)));
  }

  /** Leaves the client's own credential alone, where a placeholder might be read in its stead. */
  public void stripPlaceholders(HttpHeaders headers) {
    Set<String> kept = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    for (Map.Entry<String, String> field : headers) {
      if (header(field.getKey()) != null && !isWorthless(field.getValue())) {
        kept.add(field.getKey());
      }
    }
    HeaderNames.removeIf(
        headers, name -> isGuarded(header(name)) && !kept.contains(name.toString()));
  }

  private boolean isGuarded(@Nullable String place) {
    return place != null && !guard.allowed().contains(place);
  }

  private @Nullable String header(CharSequence sent) {
    for (Injection own : guard.injections()) {
      if (own instanceof Injection.Header header && HeaderNames.alike(sent, header.name())) {
        return own.place();
      }
    }
    return among("header:", sent, HEADERS);
  }

  private @Nullable String parameter(String sent) {
    for (Injection own : guard.injections()) {
      if (own instanceof Injection.Query query && HeaderNames.alike(sent, query.key())) {
        return own.place();
      }
    }
    return among("query:", sent, PARAMETERS);
  }

  private static @Nullable String among(String kind, CharSequence sent, List<String> names) {
    for (int i = 0; i < names.size(); i++) {
      if (HeaderNames.alike(sent, names.get(i))) {
        return kind + names.get(i);
      }
    }
    return null;
  }

  /** Exactly: in a query, anything beside it could be an argument. */
  private static boolean isPlaceholder(String value) {
    return value.equals(ToolEnvironment.PLACEHOLDER);
  }

  private static List<String> subprotocols(HttpHeaders headers) {
    List<String> offered = new ArrayList<>();
    for (String value : headers.getAll(HttpHeaderNames.SEC_WEBSOCKET_PROTOCOL)) {
      Arrays.stream(value.split(",")).map(String::strip).forEach(offered::add);
    }
    return offered;
  }

  /** A browser cannot set headers on a WebSocket, so some APIs take their key as a subprotocol. */
  private static boolean isKey(String subprotocol) {
    String lower = subprotocol.toLowerCase(Locale.ROOT);
    return lower.contains("api-key.") || lower.contains("bearer.authorization.");
  }

  /** Empty, or the placeholder with no more than a scheme, a name or a user beside it. */
  private static boolean isWorthless(String value) {
    if (!value.regionMatches(true, 0, "Basic ", 0, 6)) {
      return WORTHLESS.matcher(value.strip()).matches();
    }
    try {
      String pair = new String(Base64.getDecoder().decode(value.substring(6).strip()), ISO_8859_1);
      return pair.endsWith(":" + ToolEnvironment.PLACEHOLDER)
          || pair.startsWith(ToolEnvironment.PLACEHOLDER + ":");
    } catch (IllegalArgumentException notBase64) {
      return false;
    }
  }
}
