package dev.postern.engine.tls;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.PKIXBuilderParameters;
import java.security.cert.TrustAnchor;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import javax.net.ssl.CertPathTrustManagerParameters;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** The CAs whose client certificates are believed. */
public final class ClientTrust {
  private final X509TrustManager manager;

  private ClientTrust(X509TrustManager manager) {
    this.manager = manager;
  }

  public static ClientTrust load(Path file) throws Misconfigured {
    Set<TrustAnchor> anchors =
        Pem.read(file, "listenTls.clientCa").certificates().stream()
            .map(root -> new TrustAnchor(root, null))
            .collect(Collectors.toSet());
    try {
      PKIXBuilderParameters parameters = new PKIXBuilderParameters(anchors, null);
      parameters.setRevocationEnabled(false);
      parameters.addCertPathChecker(new MinimumStrength());
      TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
      factory.init(new CertPathTrustManagerParameters(parameters));
      return new ClientTrust((X509TrustManager) factory.getTrustManagers()[0]);
    } catch (GeneralSecurityException e) {
      throw new Misconfigured(file + ": cannot be used as a CA: " + e.getMessage(), e);
    }
  }

  /** Whether the chain is valid now, leads to one of the CAs, and is for a TLS client. */
  public boolean accepts(List<X509Certificate> chain) {
    try {
      manager.checkClientTrusted(chain.toArray(X509Certificate[]::new), "UNKNOWN");
      return true;
    } catch (CertificateException e) {
      return false;
    }
  }
}
