package dev.postern.engine.tls;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import dev.postern.engine.toolenv.JavaTrustStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** The roots that this machine trusts: the operating system's bundle, or else the JDK's. */
public final class SystemRoots {
  private static final List<String> BUNDLES =
      List.of(
          "/etc/ssl/certs/ca-certificates.crt",
          "/etc/pki/tls/certs/ca-bundle.crt",
          "/etc/ssl/ca-bundle.pem",
          "/etc/ssl/cert.pem");

  private SystemRoots() {}

  static String pem() throws Misconfigured {
    StringBuilder pem = new StringBuilder();
    encoded().forEach(der -> pem.append(Pem.encode("CERTIFICATE", der)));
    return pem.toString();
  }

  public static List<byte[]> encoded() throws Misconfigured {
    if (!isStoreChosen()) {
      for (String name : BUNDLES) {
        Path bundle = Path.of(name);
        if (Files.isReadable(bundle)) {
          return Pem.read(bundle, "the system's roots").encodedCertificates();
        }
      }
    }
    try {
      TrustManagerFactory jdk = TrustManagerFactory.getInstance("PKIX");
      jdk.init((KeyStore) null);
      List<byte[]> roots = new ArrayList<>();
      for (X509Certificate root :
          ((X509TrustManager) jdk.getTrustManagers()[0]).getAcceptedIssuers()) {
        roots.add(root.getEncoded());
      }
      return roots;
    } catch (GeneralSecurityException e) {
      throw new Misconfigured("cannot read the JDK's trust store: " + e.getMessage(), e);
    }
  }

  /**
   * Whether the operator set the JVM's trust store. Postern's own store does not count: a shell
   * that has evaluated {@code postern env} names that one.
   */
  private static boolean isStoreChosen() {
    String store = System.getProperty("javax.net.ssl.trustStore");
    return store != null
        && !(Path.of(store).endsWith(JavaTrustStore.FILE_NAME)
            && Files.exists(Path.of(store).resolveSibling("bundle.crt")));
  }
}
