package dev.postern.engine.tls;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.FileProblem;
import dev.postern.engine.state.Pem;
import dev.postern.engine.toolenv.JavaTrustStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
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

  /** The system's file as it is, if there is one: decoding it would slow every start. */
  static String pem() throws Misconfigured {
    Optional<Path> bundle = bundle();
    if (bundle.isEmpty()) {
      return ofJdk().stream().map(der -> Pem.encode("CERTIFICATE", der)).collect(joining());
    }
    return copyOf(bundle.get());
  }

  static String copyOf(Path bundle) throws Misconfigured {
    String text;
    try {
      text = new String(Files.readAllBytes(bundle), UTF_8);
    } catch (IOException e) {
      throw FileProblem.of(bundle, "read the system's roots", e);
    }
    if (text.lastIndexOf("-----BEGIN ") > text.lastIndexOf("-----END CERTIFICATE-----")) {
      // It may be cut short, and then this refuses it.
      Pem.read(bundle, "the system's roots");
    }
    return text;
  }

  public static List<byte[]> encoded() throws Misconfigured {
    Optional<Path> bundle = bundle();
    return bundle.isEmpty()
        ? ofJdk()
        : Pem.read(bundle.get(), "the system's roots").encodedCertificates();
  }

  private static Optional<Path> bundle() {
    return BUNDLES.stream()
        .map(Path::of)
        .filter(file -> !isStoreChosen() && Files.isReadable(file))
        .findFirst();
  }

  private static List<byte[]> ofJdk() throws Misconfigured {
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
