package dev.postern.mint;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JOSEObjectType;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.JWSObject;
import com.nimbusds.jose.Payload;
import com.nimbusds.jose.crypto.RSASSASigner;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.engine.state.Pem;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Signs the short-lived JWTs by which a key's holder asks for a token. */
final class Assertions {
  /** In the past, for an issuer whose clock is behind. */
  private static final Duration BACKDATED = Duration.ofMinutes(1);

  /** Within GitHub's ten minutes, even if its clock is behind. */
  private static final Duration LIFE = Duration.ofMinutes(8);

  private Assertions() {}

  static Secret sign(Secret pem, @Nullable String keyId, Map<String, String> claims)
      throws SecretUnavailable {
    Instant now = Instant.now();
    Map<String, Object> payload = new HashMap<>(claims);
    payload.put("iat", now.minus(BACKDATED).getEpochSecond());
    payload.put("exp", now.plus(LIFE).getEpochSecond());
    JWSHeader header =
        new JWSHeader.Builder(JWSAlgorithm.RS256).type(JOSEObjectType.JWT).keyID(keyId).build();
    JWSObject jwt = new JWSObject(header, new Payload(payload));
    try {
      jwt.sign(new RSASSASigner(Pem.parse(pem.reveal(), "its private key", "it").privateKey()));
    } catch (Misconfigured unreadable) {
      throw SecretUnavailable.withdrawn(String.valueOf(unreadable.getMessage()));
    } catch (JOSEException | IllegalArgumentException unfit) {
      throw SecretUnavailable.withdrawn("its private key is not an RSA key of 2048 bits or more");
    }
    return Secret.of(jwt.serialize().getBytes(US_ASCII));
  }
}
