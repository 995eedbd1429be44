package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;

import io.netty.handler.codec.http.QueryStringDecoder;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;

/** A stand-in OAuth2 token endpoint, and an API's check of the tokens that it gave. */
public final class TokenIssuer implements Origin.Script {
  /** One token request. */
  public record Asked(String authorization, Map<String, String> form) {}

  public final List<Asked> asked = new CopyOnWriteArrayList<>();
  public final Map<String, Instant> tokens = new ConcurrentHashMap<>();
  public volatile int lifeSeconds = 3600;
  public volatile Supplier<String> newToken = TokenIssuer::random;

  /** If set, the only refresh token that is accepted. Each use replaces it. */
  public volatile String refreshToken;

  /** If set, it answers instead. */
  public volatile Origin.Script fault;

  public volatile Steps.Step beforeAnswer = () -> {};

  public static String random() {
    return UUID.randomUUID().toString().replace("-", "");
  }

  public static void json(Exchange exchange, int status, String singleQuoted) {
    exchange
        .respond(status, "Content-Type: application/json")
        .write(singleQuoted.replace('\'', '"'))
        .end();
  }

  @Override
  public void run(Head request, Exchange exchange) throws Exception {
    Map<String, String> form = new HashMap<>();
    new QueryStringDecoder(exchange.text(), false)
        .parameters()
        .forEach((name, values) -> form.put(name, values.get(0)));
    asked.add(new Asked(request.header("Authorization"), form));
    unchecked(beforeAnswer);
    if (fault != null) {
      fault.run(request, exchange);
    } else if (refreshToken != null && !refreshToken.equals(form.get("refresh_token"))) {
      json(exchange, 400, "{'error': 'invalid_grant'}");
    } else {
      String token = newToken.get();
      tokens.put(token, Instant.now().plusSeconds(lifeSeconds));
      String next = refreshToken == null ? "" : random();
      refreshToken = refreshToken == null ? null : next;
      json(
          exchange,
          200,
          "{'access_token': '%s', 'expires_in': %d, 'refresh_token': '%s'}"
              .formatted(token, lifeSeconds, next));
    }
  }

  /** Answers 200 to a token that has not expired, and 401 to all else. */
  public void api(Head request, Exchange exchange) {
    String token = String.valueOf(request.header("Authorization")).replace("Bearer ", "");
    exchange
        .respond(tokens.getOrDefault(token, Instant.MIN).isAfter(Instant.now()) ? 200 : 401)
        .end();
  }
}
