package dev.postern.engine.tls;

import dev.postern.core.refusal.Misconfigured;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Puts a CA's chain in order, and refuses now what clients would refuse later. */
public final class CaChain {
  private static final Logger LOG = LoggerFactory.getLogger(CaChain.class);
  private static final int KEY_CERT_SIGN = 5;
  private static final String BASIC_CONSTRAINTS = "2.5.29.19";

  private CaChain() {}

  /** {@code own}, then its issuers among the candidates. Errors start with {@code source}. */
  public static List<X509Certificate> from(
      X509Certificate own, List<X509Certificate> candidates, String source, Instant now)
      throws Misconfigured {
    List<X509Certificate> rest = new ArrayList<>(candidates);
    List<X509Certificate> chain = new ArrayList<>();
    for (X509Certificate next = own; next != null; ) {
      X509Certificate link = next;
      check(source, link, chain.size(), now);
      chain.add(link);
      rest.removeIf(link::equals);
      next = rest.stream().filter(c -> signed(c, link)).findFirst().orElse(null);
    }
    return chain;
  }

  private static void check(String source, X509Certificate ca, int casBelow, Instant now)
      throws Misconfigured {
    String subject = about(source, ca);
    boolean[] usage = ca.getKeyUsage();
    if (ca.getBasicConstraints() < 0) {
      throw new Misconfigured(subject + " is not a CA: it lacks basicConstraints CA:TRUE");
    }
    if (ca.getBasicConstraints() < casBelow) {
      throw new Misconfigured(subject + " allows too few CAs below it (pathlen)");
    }
    if (usage != null && !usage[KEY_CERT_SIGN]) {
      throw new Misconfigured(subject + " may not sign certificates: it lacks keyCertSign");
    }
    if (!now.isBefore(ca.getNotAfter().toInstant())) {
      throw new Misconfigured(
          subject + " expired at " + ca.getNotAfter().toInstant() + "; replace the CA");
    }
    if (now.isBefore(ca.getNotBefore().toInstant())) {
      throw new Misconfigured(
          subject + " is not valid until " + ca.getNotBefore().toInstant() + "; check the clock");
    }
    Set<String> critical = ca.getCriticalExtensionOIDs();
    if (usage == null
        || Certificates.subjectKeyId(ca) == null
        || !critical.contains(BASIC_CONSTRAINTS)) {
      LOG.warn(
          "{} lacks keyUsage, a subject key id or critical basicConstraints; strict clients such as Python 3.13 will reject it",
          subject);
    }
  }

  static String about(String source, X509Certificate certificate) {
    return source + ": \"" + certificate.getSubjectX500Principal().getName() + "\"";
  }

  private static boolean signed(X509Certificate issuer, X509Certificate certificate) {
    try {
      certificate.verify(issuer.getPublicKey());
      return issuer.getSubjectX500Principal().equals(certificate.getIssuerX500Principal());
    } catch (GeneralSecurityException e) {
      return false;
    }
  }
}
