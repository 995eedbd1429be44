package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.Signature;
import java.security.interfaces.RSAPublicKey;
import java.time.Instant;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;

/**
 * A platform that signs its sandboxes' tokens with RS256, by the JDK alone, and serves its keys.
 */
public final class JwtIssuer {
  public static final String NAME = "https://issuer.example";

  private static final ObjectMapper JSON = new ObjectMapper();

  private volatile KeyPair keys;
  private volatile String keyId;

  public JwtIssuer() {
    rotate();
  }

  /** Withdraws the key, and makes another. */
  public void rotate() {
    KeyPairGenerator generator = unchecked(() -> KeyPairGenerator.getInstance("RSA"));
    generator.initialize(2048);
    keys = generator.generateKeyPair();
    keyId = UUID.randomUUID().toString();
  }

  public String keyId() {
    return keyId;
  }

  public String jwks() {
    byte[] signed = ((RSAPublicKey) keys.getPublic()).getModulus().toByteArray();
    return "{\"keys\": [{\"kty\": \"RSA\", \"kid\": \"%s\", \"e\": \"AQAB\", \"n\": \"%s\"}]}"
        .formatted(keyId, base64(Arrays.copyOfRange(signed, 1, signed.length)));
  }

  /**
   * Serves the keys there, and gives the {@code jwt} of a client that takes this issuer's tokens.
   */
  public String serveOn(Origin origin) {
    origin.on("/jwks", (request, exchange) -> exchange.respond(200).write(jwks()).end());
    return "{issuer: '%s', jwksUrl: '%s', audience: postern, claims: {team_id: t1}, private: [127.0.0.0/8]}"
        .formatted(NAME, origin.url("/jwks"));
  }

  /** A good token, but for the claims and values that follow by turns. Null removes a claim. */
  public String token(String subject, Object... changes) {
    return sign(Map.of("alg", "RS256", "kid", keyId), claims(subject, changes));
  }

  public static Map<String, Object> claims(String subject, Object... changes) {
    Map<String, Object> claims =
        new HashMap<>(Map.of("iss", NAME, "aud", "postern", "team_id", "t1", "sub", subject));
    claims.put("exp", Instant.now().getEpochSecond() + 3600);
    for (int i = 0; i < changes.length; i += 2) {
      claims.put((String) changes[i], changes[i + 1]);
    }
    claims.values().removeIf(Objects::isNull);
    return claims;
  }

  public String sign(Map<String, ?> header, Map<String, ?> claims) {
    String input = unsigned(header, claims);
    return unchecked(
        () -> {
          Signature signer = Signature.getInstance("SHA256withRSA");
          signer.initSign(keys.getPrivate());
          signer.update(input.getBytes(UTF_8));
          return input + "." + base64(signer.sign());
        });
  }

  public static String unsigned(Map<String, ?> header, Map<String, ?> claims) {
    return unchecked(
        () ->
            base64(JSON.writeValueAsBytes(header)) + "." + base64(JSON.writeValueAsBytes(claims)));
  }

  public static String base64(byte[] bytes) {
    return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
  }
}
