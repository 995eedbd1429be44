package dev.postern.engine.tls;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.PKIXBuilderParameters;
import java.security.cert.TrustAnchor;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import javax.net.ssl.CertPathTrustManagerParameters;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** The CAs whose client certificates are believed. */
public final class ClientTrust {
  /** The JDK ignores a root's own dates, so each root is asked by itself. */
  private record Root(X509Certificate certificate, X509TrustManager manager) {
    boolean vouchesFor(List<X509Certificate> chain) {
      try {
        certificate.checkValidity();
        manager.checkClientTrusted(chain.toArray(X509Certificate[]::new), "UNKNOWN");
        return true;
      } catch (CertificateException e) {
        return false;
      }
    }
  }

  private final List<Root> roots = new ArrayList<>();

  private ClientTrust() {}

  public static ClientTrust load(Path file) throws Misconfigured {
    ClientTrust trust = new ClientTrust();
    try {
      for (X509Certificate root : Pem.read(file, "listenTls.clientCa").certificates()) {
        var parameters = new PKIXBuilderParameters(Set.of(new TrustAnchor(root, null)), null);
        parameters.setRevocationEnabled(false);
        parameters.addCertPathChecker(new MinimumStrength());
        TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
        factory.init(new CertPathTrustManagerParameters(parameters));
        trust.roots.add(new Root(root, (X509TrustManager) factory.getTrustManagers()[0]));
      }
    } catch (GeneralSecurityException e) {
      throw new Misconfigured(file + ": cannot be used as a CA: " + e.getMessage(), e);
    }
    return trust;
  }

  /** The end of the last CA that vouches for this TLS client now. Empty if none does. */
  public Optional<Instant> trustedUntil(List<X509Certificate> chain) {
    return roots.stream()
        .filter(root -> root.vouchesFor(chain))
        .map(root -> root.certificate().getNotAfter().toInstant())
        .max(Comparator.naturalOrder());
  }
}
