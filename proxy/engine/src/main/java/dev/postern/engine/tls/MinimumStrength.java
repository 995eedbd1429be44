package dev.postern.engine.tls;

import java.security.AlgorithmConstraints;
import java.security.AlgorithmParameters;
import java.security.CryptoPrimitive;
import java.security.Key;
import java.security.cert.CertPathValidatorException;
import java.security.cert.CertPathValidatorException.BasicReason;
import java.security.cert.Certificate;
import java.security.cert.PKIXCertPathChecker;
import java.security.cert.X509Certificate;
import java.security.interfaces.DSAKey;
import java.security.interfaces.RSAKey;
import java.util.Collection;
import java.util.Set;
import javax.crypto.interfaces.DHKey;
import org.jspecify.annotations.Nullable;

/**
 * Refuses what the JDK still accepts and OpenSSL's security level 2, and so curl, does not: keys
 * under 2048 bits, and SHA-1 signatures. It checks certificates, and the JDK's handshakes.
 */
final class MinimumStrength extends PKIXCertPathChecker implements AlgorithmConstraints {
  private static final int BITS = 2048;

  private static boolean isStrong(Key key) {
    return !((key instanceof RSAKey rsa && rsa.getModulus().bitLength() < BITS)
        || (key instanceof DHKey dh && dh.getParams().getP().bitLength() < BITS)
        || (key instanceof DSAKey dsa
            && (dsa.getParams() == null || dsa.getParams().getP().bitLength() < BITS)));
  }

  private static boolean isStrong(String algorithm) {
    return !algorithm.startsWith("SHA1with");
  }

  /** Sees only the path to the root, not a spare certificate that the server also sent. */
  @Override
  public void check(Certificate certificate, Collection<String> unresolved)
      throws CertPathValidatorException {
    if (!isStrong(certificate.getPublicKey())
        || !isStrong(((X509Certificate) certificate).getSigAlgName())) {
      throw new CertPathValidatorException(
          "weak key or signature", null, null, -1, BasicReason.ALGORITHM_CONSTRAINED);
    }
  }

  @Override
  public void init(boolean forward) {}

  @Override
  public boolean isForwardCheckingSupported() {
    return true;
  }

  @Override
  public Set<String> getSupportedExtensions() {
    return Set.of();
  }

  @Override
  public boolean permits(Set<CryptoPrimitive> uses, Key key) {
    return isStrong(key);
  }

  @Override
  public boolean permits(
      Set<CryptoPrimitive> uses, String algorithm, @Nullable AlgorithmParameters parameters) {
    return isStrong(algorithm);
  }

  @Override
  public boolean permits(
      Set<CryptoPrimitive> uses,
      String algorithm,
      Key key,
      @Nullable AlgorithmParameters parameters) {
    return isStrong(algorithm) && isStrong(key);
  }
}
