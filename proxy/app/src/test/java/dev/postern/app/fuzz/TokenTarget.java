package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static dev.postern.app.fuzz.Oracle.orNull;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.RSAKey;
import dev.postern.core.identity.TokenRule;
import dev.postern.signed.TokenReader;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.SecureRandom;
import java.security.Signature;
import java.security.interfaces.RSAPublicKey;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Input: {@code e}, a byte each for a distance from the end of a good token and for how much to cut
 * there, and what to put in. Or {@code s}, and a header and claims on a line each, which the issuer
 * signs. Anything else is a token as it is.
 */
public final class TokenTarget {
  private static final JsonMapper JSON = new JsonMapper();
  private static final KeyPair ISSUER = sameKeysEachRun();
  private static final List<JWK> KEYS =
      List.of(new RSAKey.Builder((RSAPublicKey) ISSUER.getPublic()).keyID("k").build());
  private static final TokenRule RULE =
      new TokenRule("i", null, "postern", Map.of("team", "t"), "sub");
  private static final String GOOD =
      signed(
          "{\"alg\":\"RS256\",\"kid\":\"k\"}",
          "{\"iss\":\"i\",\"aud\":\"postern\",\"team\":\"t\",\"sub\":\"s\",\"exp\":4000000000}");

  private TokenTarget() {}

  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    String text = new String(input, ISO_8859_1);
    if (text.startsWith("s") && text.contains("\n")) {
      String[] parts = text.substring(1).split("\n", 2);
      signedByTheIssuer(parts[0], parts[1]);
      return;
    }
    String token = text;
    if (text.startsWith("e") && text.length() >= 3) {
      int end = Math.max(0, GOOD.length() - text.charAt(1));
      token =
          GOOD.substring(0, Math.max(0, end - text.charAt(2)))
              + text.substring(3)
              + GOOD.substring(end);
    }
    same(
        subjectOf(token),
        token.equals(GOOD) ? "s" : null,
        "only the very token that was signed passes");
  }

  private static void signedByTheIssuer(String header, String claims) throws IOException {
    String token = signed(header, claims);
    String goodSignature = GOOD.substring(GOOD.lastIndexOf('.'));
    String forged = token.substring(0, token.lastIndexOf('.')) + goodSignature;
    check(forged.equals(GOOD) || subjectOf(forged) == null, "a signature fits no other token");

    String subject = subjectOf(token);
    if (subject == null) {
      return;
    }
    check(subject.matches("[!-~]{1,255}"), "a subject is visible ASCII");
    JsonNode tree;
    try {
      tree = JSON.readTree(new String(claims.getBytes(ISO_8859_1), UTF_8));
    } catch (JsonProcessingException onlyForALenientReader) {
      return;
    }
    same(tree.path("sub").asText(), subject, "the subject is the one that Jackson reads");
    same(tree.path("iss").textValue(), "i", "the issuer is the rule's");
    same(tree.path("team").textValue(), "t", "a pinned claim is the rule's");
    JsonNode audience = tree.path("aud");
    check(
        (audience.isArray() ? audience.valueStream() : Stream.of(audience))
            .anyMatch(one -> "postern".equals(one.textValue())),
        "the audience is the rule's");
    check(tree.path("exp").isNumber(), "it expires");
  }

  private static @Nullable String subjectOf(String token) {
    return orNull(() -> TokenReader.subjectOf(token, RULE, KEYS));
  }

  private static String signed(String header, String claims) {
    String input = base64(header.getBytes(ISO_8859_1)) + "." + base64(claims.getBytes(ISO_8859_1));
    try {
      Signature signer = Signature.getInstance("SHA256withRSA");
      signer.initSign(ISSUER.getPrivate());
      signer.update(input.getBytes(ISO_8859_1));
      return input + "." + base64(signer.sign());
    } catch (GeneralSecurityException e) {
      throw new AssertionError(e);
    }
  }

  private static String base64(byte[] bytes) {
    return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
  }

  /** So that a finding can be replayed. The key is short, since each input is signed with it. */
  private static KeyPair sameKeysEachRun() {
    try {
      SecureRandom seeded = SecureRandom.getInstance("SHA1PRNG");
      seeded.setSeed(1);
      KeyPairGenerator generator = KeyPairGenerator.getInstance("RSA");
      generator.initialize(1024, seeded);
      return generator.generateKeyPair();
    } catch (GeneralSecurityException e) {
      throw new AssertionError(e);
    }
  }
}
