package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;

import java.security.KeyStore;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** A port on loopback that speaks TLS from its first byte, with a certificate from this CA. */
public record TlsPort(int port, TestCa ca) {
  public Wire connect() {
    SSLContext trust =
        unchecked(
            () -> {
              KeyStore roots = KeyStore.getInstance("PKCS12");
              roots.load(null, null);
              roots.setCertificateEntry("ca", ca.root().certificate());
              TrustManagerFactory managers = TrustManagerFactory.getInstance("PKIX");
              managers.init(roots);
              SSLContext context = SSLContext.getInstance("TLS");
              context.init(null, managers.getTrustManagers(), null);
              return context;
            });
    return Wire.toLoopback(port).startTls(trust, null);
  }
}
