package dev.postern.mint;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.postern.core.net.Cidr;
import dev.postern.core.net.HttpsUrl;
import dev.postern.core.net.QueryString;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.engine.upstream.OwnCalls;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Answers a container registry's challenge, as a client would. The result is the whole value of an
 * {@code Authorization} header.
 */
final class RegistryTokens {
  /** What the token specification has a client assume. */
  private static final Duration ASSUMED_LIFE = Duration.ofSeconds(60);

  /** How long until a registry that wanted a Basic login is asked again. */
  private static final Duration BASIC_LIFE = Duration.ofHours(1);

  private static final Pattern BEARER = Pattern.compile("(?is)(?:.*,)?\\s*Bearer\\s+(.*)");
  private static final Pattern PARAMETER =
      Pattern.compile("(\\w++)\\s*+=\\s*+(?:\"([^\"]*+)\"|([^\\s,]*+))");

  private final OwnCalls calls;

  RegistryTokens(OwnCalls calls) {
    this.calls = calls;
  }

  /** Asks for a token with no scope, as {@code docker login} does, and gives the password back. */
  Token logIn(RegistryScheme.Login login, Secret password) throws SecretUnavailable {
    Token proof = mint(login, List.of(), password);
    return new Token(password, proof.life(), List.of(proof.value()));
  }

  Token mint(RegistryScheme.Login wanted, List<String> scopes, Secret password)
      throws SecretUnavailable {
    List<Cidr> opened = wanted.privateRanges();
    OwnCalls.Answer ping =
        calls.send(
            new OwnCalls.Call(new HttpsUrl(wanted.registry(), "/v2/"), Map.of(), "", opened));
    if (ping.status() != 401 && ping.status() != 200) {
      throw new IssuerAnswer(ping, List.of()).refusal(" to GET /v2/");
    }
    String login = IssuerAnswer.basic(wanted.user(), password);
    Matcher bearer = BEARER.matcher(String.join(",", ping.headers().getAll("WWW-Authenticate")));
    if (!bearer.matches()) {
      return new Token(Secret.of(login.getBytes(UTF_8)), BASIC_LIFE, List.of());
    }
    HttpsUrl url = tokenUrl(bearer.group(1), scopes);
    IssuerAnswer answer =
        new IssuerAnswer(
            calls.send(new OwnCalls.Call(url, Map.of("Authorization", login), "", opened)),
            List.of(password));
    String header = "Bearer " + IssuerAnswer.text(answer.token("token", "access_token"));
    return new Token(Secret.of(header.getBytes(UTF_8)), answer.expiresIn(ASSUMED_LIFE), List.of());
  }

  /** The scope is Postern's own. Any that the challenge suggests is ignored. */
  static HttpsUrl tokenUrl(String challenge, List<String> scopes) throws SecretUnavailable {
    Map<String, String> parameters = new HashMap<>();
    for (Matcher found = PARAMETER.matcher(challenge); found.find(); ) {
      parameters.putIfAbsent(
          found.group(1).toLowerCase(Locale.ROOT),
          requireNonNullElse(found.group(2), found.group(3)));
    }
    String url = parameters.getOrDefault("realm", "");
    String service = parameters.get("service");
    if (service != null) {
      url = QueryString.append(url, "service", service.getBytes(UTF_8));
    }
    for (String scope : scopes) {
      url = QueryString.append(url, "scope", scope.getBytes(UTF_8));
    }
    try {
      return HttpsUrl.parse(url);
    } catch (Refused unusable) {
      throw SecretUnavailable.withdrawn("the registry names no https URL to get a token from");
    }
  }
}
