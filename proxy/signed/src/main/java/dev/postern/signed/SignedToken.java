package dev.postern.signed;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.crypto.factories.DefaultJWSVerifierFactory;
import com.nimbusds.jose.jwk.AsymmetricJWK;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.JWKMatcher;
import com.nimbusds.jose.util.Base64URL;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import dev.postern.core.identity.ClientEntry;
import dev.postern.core.identity.TokenRule;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.text.ParseException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** A JWT that was sent as a proxy password. Refusals name the check, and never a value. */
final class SignedToken {
  private static final int MAX_LENGTH = 8192;

  /** How far the issuer's clock may be ahead. An expiry gets no such grace. */
  private static final Duration SKEW = Duration.ofMinutes(1);

  private static final Pattern SUBJECT = Pattern.compile("[!-~]{1,255}");

  private final SignedJWT jwt;
  private final JWTClaimsSet claims;
  private final JWKMatcher keyMatcher;

  private SignedToken(SignedJWT jwt) throws ParseException {
    this.jwt = jwt;
    claims = jwt.getJWTClaimsSet();
    keyMatcher = JWKMatcher.forJWSHeader(jwt.getHeader());
  }

  static SignedToken parse(String text) throws Refused {
    if (text.length() > MAX_LENGTH) {
      throw refusal("is longer than " + MAX_LENGTH + " bytes");
    }
    try {
      SignedJWT jwt = SignedJWT.parse(text);
      if (!text.equals(canonical(jwt))) {
        throw refusal("is not a signed JWT");
      }
      JWSAlgorithm algorithm = jwt.getHeader().getAlgorithm();
      if (JWSAlgorithm.Family.RSA.contains(algorithm)
          || JWSAlgorithm.Family.EC.contains(algorithm)) {
        return new SignedToken(jwt);
      }
    } catch (ParseException | RuntimeException e) {
      throw refusal("is not a signed JWT");
    }
    throw refusal("is not signed with RSA or ECDSA");
  }

  boolean isFrom(TokenRule rule) {
    return rule.issuer().equals(claims.getIssuer());
  }

  boolean hasKeyIn(List<JWK> keys) {
    return keys.stream().anyMatch(keyMatcher::matches);
  }

  void requireSignature(List<JWK> keys) throws Refused {
    if (keys.isEmpty()) {
      throw new Refused(Reason.UNKNOWN_CLIENT, 503, "The proxy has no keys of the token's issuer.");
    }
    if (keys.stream().filter(keyMatcher::matches).noneMatch(this::isSignedBy)) {
      throw refusal("is not signed by a key of its issuer");
    }
  }

  /** Only once the signature has been checked, or a guesser would learn what the rule asks for. */
  Identity identify(ClientEntry entry, TokenRule rule) throws Refused {
    if (!claims.getAudience().contains(rule.audience())) {
      throw refusal("is for another audience");
    }
    for (Map.Entry<String, String> pinned : rule.claims().entrySet()) {
      if (!pinned.getValue().equals(claims.getClaim(pinned.getKey()))) {
        throw refusal("has a wrong " + pinned.getKey() + " claim, or none");
      }
    }
    if (claims.getExpirationTime() == null) {
      throw refusal("has no expiry");
    }
    if (claims.getNotBeforeTime() != null
        && claims.getNotBeforeTime().toInstant().isAfter(Instant.now().plus(SKEW))) {
      throw refusal("is not valid yet");
    }
    if (!(claims.getClaim(rule.subject()) instanceof String subject)
        || !SUBJECT.matcher(subject).matches()) {
      throw refusal("needs a " + rule.subject() + " claim of up to 255 visible ASCII characters");
    }
    Map<String, String> variables = new HashMap<>();
    claims
        .getClaims()
        .forEach(
            (name, value) -> {
              if (value instanceof String text) {
                variables.put("claim." + name, text);
              }
            });
    return new Identity(
        entry, subject, claims.getExpirationTime().toInstant(), Map.copyOf(variables));
  }

  static Refused refusal(String predicate) {
    return new Refused(Reason.UNKNOWN_CLIENT, 407, "The token " + predicate + ".");
  }

  /** The library skips spaces around a token, and whatever is not Base64 in its signature. */
  private static String canonical(SignedJWT jwt) {
    return new String(jwt.getSigningInput(), UTF_8)
        + "."
        + Base64URL.encode(jwt.getSignature().decode());
  }

  private boolean isSignedBy(JWK key) {
    try {
      return jwt.verify(
          new DefaultJWSVerifierFactory()
              .createJWSVerifier(jwt.getHeader(), ((AsymmetricJWK) key).toPublicKey()));
    } catch (JOSEException e) {
      return false;
    }
  }
}
