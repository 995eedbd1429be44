package dev.postern.signed;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.ECDSASigner;
import com.nimbusds.jose.jwk.Curve;
import com.nimbusds.jose.jwk.ECKey;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.gen.ECKeyGenerator;
import com.nimbusds.jose.util.Base64URL;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import dev.postern.core.refusal.Refused;
import java.nio.charset.StandardCharsets;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

class SignedTokenPropertiesTest {
  private final ECKey key = new ECKeyGenerator(Curve.P_256).generate();
  private final List<JWK> keys = List.of(key.toPublicJWK());
  private final SignedJWT good =
      new SignedJWT(
          new JWSHeader(JWSAlgorithm.ES256), new JWTClaimsSet.Builder().subject("s").build());

  SignedTokenPropertiesTest() throws JOSEException {
    good.sign(new ECDSASigner(key));
  }

  @Example
  void tokenSignedWithEcdsaPasses() {
    assertThatCode(() -> check(good.serialize())).doesNotThrowAnyException();
  }

  @Provide
  Arbitrary<String> objects() {
    Arbitrary<String> values =
        Arbitraries.of(
            "\"ES256\"",
            "\"ES384\"",
            "\"RS256\"",
            "\"none\"",
            "null",
            "1e400",
            "[null]",
            "{}",
            "[".repeat(900));
    return Arbitraries.of(
            "alg", "alg", "kid", "jwk", "crit", "b64", "x5t#S256", "exp", "aud", "iss")
        .flatMap(name -> values.map(value -> "\"" + name + "\":" + value))
        .list()
        .ofMaxSize(3)
        .map(fields -> Base64URL.encode("{" + String.join(",", fields) + ",\"z\":1}").toString());
  }

  @Property(seed = "3128", tries = 1500)
  void otherHeaderOrClaimsAreRefused(
      @ForAll("objects") String part, @ForAll @IntRange(max = 1) int place) {
    String[] parts = good.serialize().split("\\.", -1);
    parts[place] = part;

    assertThatThrownBy(() -> check(String.join(".", parts))).isInstanceOf(Refused.class);
  }

  @Example
  void signatureOfZerosIsRefused() {
    String text =
        new String(good.getSigningInput(), StandardCharsets.US_ASCII)
            + "."
            + Base64URL.encode(new byte[64]);

    assertThatThrownBy(() -> check(text)).isInstanceOf(Refused.class);
  }

  private void check(String text) throws Refused {
    SignedToken.parse(text).requireSignature(keys);
  }
}
