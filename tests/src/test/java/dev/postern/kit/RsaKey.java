package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.Signature;
import java.time.Instant;
import java.util.Base64;
import java.util.Optional;
import java.util.stream.Stream;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;

/** A key that signs JWTs, and the issuer's check of them. The check uses only the JDK. */
public record RsaKey(KeyPair pair) {
  public RsaKey() {
    this(
        unchecked(
            () -> {
              KeyPairGenerator generator = KeyPairGenerator.getInstance("RSA");
              generator.initialize(2048);
              return generator.generateKeyPair();
            }));
  }

  /** As GitHub gives it. */
  public String pkcs1() {
    PrivateKeyInfo key = PrivateKeyInfo.getInstance(pair.getPrivate().getEncoded());
    return TestCa.pem(
        "RSA PRIVATE KEY", unchecked(() -> key.parsePrivateKey().toASN1Primitive().getEncoded()));
  }

  /** As Google gives it. */
  public String pkcs8() {
    return TestCa.pem("PRIVATE KEY", pair.getPrivate().getEncoded());
  }

  /** A Google key file. */
  public String serviceAccount(String tokenUrl) {
    return JsonNodeFactory.instance
        .objectNode()
        .put("type", "service_account")
        .put("private_key_id", "key-1")
        .put("private_key", pkcs8())
        .put("client_email", "agents@project.example")
        .put("token_uri", tokenUrl)
        .toPrettyString();
  }

  /** The lines of both files that come after the public modulus. */
  public String[] privateLines() {
    return Stream.of(pkcs1(), pkcs8())
        .flatMap(pem -> pem.lines().skip(8).filter(line -> line.length() == 64))
        .toArray(String[]::new);
  }

  /** The claims of an RS256 JWT that this key signed and that is valid now; otherwise empty. */
  public Optional<JsonNode> verify(String jwt) throws GeneralSecurityException {
    String[] parts = jwt.split("\\.", -1);
    if (parts.length != 3) {
      return Optional.empty();
    }
    Signature check = Signature.getInstance("SHA256withRSA");
    check.initVerify(pair.getPublic());
    check.update((parts[0] + "." + parts[1]).getBytes(UTF_8));
    JsonNode claims = json(parts[1]);
    long now = Instant.now().getEpochSecond();
    boolean valid =
        json(parts[0]).path("alg").asText().equals("RS256")
            && check.verify(Base64.getUrlDecoder().decode(parts[2]))
            && claims.path("iat").asLong(Long.MAX_VALUE) <= now
            && claims.path("exp").asLong() > now;
    return valid ? Optional.of(claims) : Optional.empty();
  }

  private static JsonNode json(String part) {
    return Audit.parse(new String(Base64.getUrlDecoder().decode(part), UTF_8));
  }
}
