package dev.postern.engine.tls;

import java.net.Socket;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.X509ExtendedTrustManager;

/** The JDK's verification of an origin, and that of the {@link ServerNames} that it cannot read. */
final class OriginTrustManager extends X509ExtendedTrustManager {
  private final OriginRoots roots;

  OriginTrustManager(OriginRoots roots) {
    this.roots = roots;
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
      throws CertificateException {
    X509ExtendedTrustManager pkix = roots.verifierOf(chain);
    String host = engine.getPeerHost();
    if (ServerNames.isVerifiedByJdk(host)) {
      pkix.checkServerTrusted(chain, authType, engine);
      return;
    }
    pkix.checkServerTrusted(chain, authType); // Without the engine, it checks only the chain.
    if (!ServerNames.isNamedBy(host, chain[0])) {
      throw new CertificateException("the certificate does not name " + host);
    }
  }

  @Override
  public X509Certificate[] getAcceptedIssuers() {
    return new X509Certificate[0];
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType, Socket socket)
      throws CertificateException {
    throw unused();
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType)
      throws CertificateException {
    throw unused();
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
      throws CertificateException {
    throw unused();
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType, Socket socket)
      throws CertificateException {
    throw unused();
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType)
      throws CertificateException {
    throw unused();
  }

  private static CertificateException unused() {
    return new CertificateException("only a server is verified, and only through an engine");
  }
}
