package dev.postern.engine.tls;

import com.google.common.hash.Hashing;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.HexFormat;

/**
 * A CA certificate as a person checks it.
 *
 * @param fingerprint SHA-256, spelled as {@code openssl x509 -fingerprint} does
 * @param key such as "EC 256" or "RSA 3072"
 */
public record CaSummary(
    String subject,
    String issuer,
    String fingerprint,
    String key,
    Instant notBefore,
    Instant notAfter) {

  public static CaSummary of(X509Certificate ca) {
    byte[] digest = Hashing.sha256().hashBytes(Certificates.encoded(ca)).asBytes();
    return new CaSummary(
        ca.getSubjectX500Principal().getName(),
        ca.getIssuerX500Principal().getName(),
        HexFormat.ofDelimiter(":").withUpperCase().formatHex(digest),
        ca.getPublicKey().getAlgorithm() + " " + Certificates.bits(ca.getPublicKey()),
        ca.getNotBefore().toInstant(),
        ca.getNotAfter().toInstant());
  }
}
