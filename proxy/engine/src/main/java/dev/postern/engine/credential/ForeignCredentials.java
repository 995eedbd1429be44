package dev.postern.engine.credential;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.net.LaxNames;
import dev.postern.core.policy.BroughtKeys;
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

  private static final Pattern WORTHLESS =
      Pattern.compile("(?i:bearer|token)?|([^\\s;,=]{1,64} *[ =.])?" + ToolEnvironment.PLACEHOLDER);
  private static final String SIGNED_WITH_PLACEHOLDER =
      " Credential=" + ToolEnvironment.PLACEHOLDER + "/";
  private static final String SUBPROTOCOL = "header:sec-websocket-protocol";

  private final ForeignGuard guard;

  public ForeignCredentials(ForeignGuard guard) {
    this.guard = guard;
  }

  public BroughtKeys find(RequestHead head) {
    BroughtKeys inQuery = guard.keysIn(head.target());
    Set<String> places = new TreeSet<>(inQuery.places());
    for (var fields = head.headers().iteratorCharSequence(); fields.hasNext(); ) {
      Map.Entry<CharSequence, CharSequence> field = fields.next();
      String place = header(field.getKey());
      if (place != null && !isWorthless(field.getValue().toString())) {
        places.add(place);
      }
    }
    if (head.websocket()
        && subprotocols(head.headers()).stream().anyMatch(one -> isKey(one) && !isWorthless(one))) {
      places.add(SUBPROTOCOL);
    }
    return places.isEmpty()
        ? BroughtKeys.NONE
        : new BroughtKeys(List.copyOf(places), inQuery.entangled());
  }

  /** Empties every guarded place, of placeholders too. An empty parameter stays. */
  public RequestHead strip(RequestHead head) {
    strip(head.headers());
    if (head.websocket() && guard.guards(SUBPROTOCOL)) {
      List<String> offered = subprotocols(head.headers());
      if (offered.removeIf(ForeignCredentials::isKey)) {
        head.headers().remove(HttpHeaderNames.SEC_WEBSOCKET_PROTOCOL);
        if (!offered.isEmpty()) {
          head.headers().set("Sec-WebSocket-Protocol", String.join(", ", offered));
        }
      }
    }
    return head.withTarget(guard.withoutKeys(head.target()));
  }

  public void strip(HttpHeaders fields) {
    HeaderNames.removeIf(fields, name -> guard.guards(header(name)));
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
        headers, name -> guard.guards(header(name)) && !kept.contains(name.toString()));
  }

  private @Nullable String header(CharSequence sent) {
    for (Injection own : guard.injections()) {
      if (own instanceof Injection.Headers injected) {
        for (Injection.Header header : injected.headers()) {
          if (LaxNames.alike(sent, header.name())) {
            return header.place();
          }
        }
      }
    }
    for (int i = 0; i < HEADERS.size(); i++) {
      if (LaxNames.alike(sent, HEADERS.get(i))) {
        return "header:" + HEADERS.get(i);
      }
    }
    return null;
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

  /**
   * Empty, or the placeholder with no more than a scheme, a name, a user or its own signature
   * beside it.
   */
  private static boolean isWorthless(String value) {
    if (value.startsWith("AWS4-")) {
      return value.startsWith(SIGNED_WITH_PLACEHOLDER, value.indexOf(' '));
    }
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
