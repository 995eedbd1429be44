package dev.postern.mint;

import static dev.postern.mint.IssuerAnswer.text;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.postern.core.net.Cidr;
import dev.postern.core.net.HttpsUrl;
import dev.postern.core.net.QueryString;
import dev.postern.core.policy.Issuer;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretFields;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.engine.upstream.OwnCalls;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The token requests of RFC 6749 (4.4 and 6), and of RFC 7523 as Google takes it. */
final class OAuth2Grants {
  /** For a token whose issuer does not say. A 401 replaces it sooner. */
  private static final Duration ASSUMED_LIFE = Duration.ofMinutes(10);

  private final OwnCalls calls;
  private final RefreshTokens refreshTokens;

  OAuth2Grants(OwnCalls calls, RefreshTokens refreshTokens) {
    this.calls = calls;
    this.refreshTokens = refreshTokens;
  }

  /** {@code refreshSource} is where the refresh token is kept; null for client credentials. */
  Token mint(
      Issuer.OAuth2 client, @Nullable SecretRef refreshSource, Map<String, SecretFields> inputs)
      throws SecretUnavailable {
    SecretFields clientSecret = inputs.get(Issuer.OAuth2.CLIENT_SECRET);
    Secret secret = clientSecret == null ? null : clientSecret.value();
    if (refreshSource == null) {
      return tokenIn(ask(client, secret, null));
    }
    Secret stored = requireNonNull(inputs.get(Issuer.OAuth2.REFRESH_TOKEN)).value();
    RefreshTokens.Chain chain = refreshTokens.of(refreshSource);
    // An issuer that sees a refresh token twice may revoke all that came of it.
    synchronized (chain) {
      Secret used = chain.current(stored);
      IssuerAnswer answer = ask(client, secret, used);
      Secret next = answer.find("refresh_token");
      if (next == null || next.equals(used)) {
        return tokenIn(answer).with(used);
      }
      chain.rotated(stored, used, next);
      return tokenIn(answer).with(used).with(next);
    }
  }

  Token mint(Issuer.ServiceAccount account, SecretFields keyFile) throws SecretUnavailable {
    HttpsUrl url = account.tokenUrl() != null ? account.tokenUrl() : tokenUrlIn(keyFile);
    Secret assertion =
        Assertions.sign(
            keyFile.get("private_key"),
            keyFile.find("private_key_id").map(IssuerAnswer::text).orElse(null),
            Map.of(
                "iss", text(keyFile.get("client_email")),
                "aud", url.toString(),
                "scope", String.join(" ", account.scopes())));
    Map<String, String> form =
        Map.of(
            "grant_type",
            "urn:ietf:params:oauth:grant-type:jwt-bearer",
            "assertion",
            text(assertion));
    return tokenIn(
            new IssuerAnswer(
                post(url, Map.of(), form, account.privateRanges()), List.of(assertion)))
        .with(assertion);
  }

  private IssuerAnswer ask(Issuer.OAuth2 client, @Nullable Secret secret, @Nullable Secret refresh)
      throws SecretUnavailable {
    Map<String, String> form = new TreeMap<>(client.parameters());
    form.put("grant_type", refresh == null ? "client_credentials" : "refresh_token");
    if (refresh != null) {
      form.put("refresh_token", text(refresh));
    }
    if (!client.scopes().isEmpty()) {
      form.put("scope", String.join(" ", client.scopes()));
    }
    Map<String, String> login = Map.of();
    if (secret != null && !client.secretInBody()) {
      // RFC 6749, 2.3.1: both halves are form-encoded first.
      Secret encoded = Secret.of(encode(text(secret)).getBytes(UTF_8));
      login = Map.of("Authorization", IssuerAnswer.basic(encode(client.clientId()), encoded));
    } else {
      form.put("client_id", client.clientId());
      if (secret != null) {
        form.put("client_secret", text(secret));
      }
    }
    return new IssuerAnswer(
        post(client.tokenUrl(), login, form, client.privateRanges()),
        Stream.of(secret, refresh).filter(Objects::nonNull).toList());
  }

  private OwnCalls.Answer post(
      HttpsUrl url, Map<String, String> login, Map<String, String> form, List<Cidr> opened)
      throws SecretUnavailable {
    Map<String, String> headers = new HashMap<>(login);
    headers.put("Content-Type", "application/x-www-form-urlencoded");
    headers.put("Accept", "application/json");
    String body =
        form.entrySet().stream()
            .map(field -> encode(field.getKey()) + "=" + encode(field.getValue()))
            .collect(Collectors.joining("&"));
    return calls.send(new OwnCalls.Call(url, headers, body, opened));
  }

  private static Token tokenIn(IssuerAnswer answer) throws SecretUnavailable {
    return new Token(answer.token("access_token"), answer.expiresIn(ASSUMED_LIFE), List.of());
  }

  private static HttpsUrl tokenUrlIn(SecretFields keyFile) throws SecretUnavailable {
    try {
      return HttpsUrl.parse(keyFile.find("token_uri").map(IssuerAnswer::text).orElse(""));
    } catch (Refused unusable) {
      throw SecretUnavailable.withdrawn("the key file has no https token_uri; set tokenUrl");
    }
  }

  private static String encode(String text) {
    return QueryString.encode(text.getBytes(UTF_8));
  }
}
