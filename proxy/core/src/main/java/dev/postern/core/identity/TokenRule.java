package dev.postern.core.identity;

import dev.postern.core.net.Cidr;
import dev.postern.core.net.HttpsUrl;
import java.util.List;
import java.util.Map;

/**
 * Which signed tokens identify a client.
 *
 * @param claims each must be in the token, as this very text
 * @param subject the claim that tells one client from another
 */
public record TokenRule(
    String issuer, KeySource keys, String audience, Map<String, String> claims, String subject) {
  /** Where an issuer's JWK set is, and the private ranges that its host may be in. */
  public record KeySource(HttpsUrl url, List<Cidr> opened) {}
}
