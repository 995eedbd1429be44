package dev.postern.engine.tls;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import dev.postern.engine.state.StateFolder;
import dev.postern.engine.toolenv.JavaTrustStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.stream.Stream;

/**
 * The files of the state folder that tell sandboxes what to trust.
 *
 * @param originRoots {@code upstream.caFiles}: through a tunnel, the sandbox itself verifies the
 *     origin
 */
public record TrustFiles(Path stateDir, List<Path> originRoots) {
  private static final String CERTIFICATE = "ca.crt";
  private static final String BUNDLE = "bundle.crt";
  private static final String WGETRC = "wgetrc";

  /** For reading what has been published. */
  public TrustFiles(Path stateDir) {
    this(stateDir, List.of());
  }

  /** The CA's certificate, then its issuers. */
  public Path certificate() {
    return stateDir.resolve(CERTIFICATE);
  }

  /** The CA's chain, then the origins' roots and the system's. */
  public Path bundle() {
    return stateDir.resolve(BUNDLE);
  }

  public boolean exist() {
    return Files.exists(certificate()) && Files.exists(bundle());
  }

  public List<X509Certificate> read() throws Misconfigured {
    return Pem.read(certificate(), "the CA certificate").certificates();
  }

  /** Writes the bundle in the JVM's form. That parses every root, so it is done only on demand. */
  public Path publishForJava() throws Misconfigured {
    byte[] store = JavaTrustStore.of(Pem.read(bundle(), "the bundle").certificates());
    StateFolder.open(stateDir).publish(JavaTrustStore.FILE_NAME, store);
    return stateDir.resolve(JavaTrustStore.FILE_NAME);
  }

  /** Writes a start-up file that names the bundle: wget on GnuTLS reads no variable for trust. */
  public Path publishForWget() throws Misconfigured {
    StateFolder.open(stateDir)
        .publish(WGETRC, "ca_certificate = " + bundle().toAbsolutePath().normalize() + "\n");
    return stateDir.resolve(WGETRC);
  }

  /** Every file of the state folder that a sandbox may read. */
  public List<Path> published() {
    return Stream.of(CERTIFICATE, BUNDLE, JavaTrustStore.FILE_NAME, WGETRC)
        .map(stateDir::resolve)
        .toList();
  }

  /** Rewrites the certificate, the bundle and, if there is one, the JVM's store. */
  public void publish(List<X509Certificate> chain) throws Misconfigured {
    StateFolder.open(stateDir).publish(CERTIFICATE, Certificates.pem(chain));
    publishBundle(chain);
    if (Files.exists(stateDir.resolve(JavaTrustStore.FILE_NAME))) {
      publishForJava();
    }
  }

  void publishBundle(List<X509Certificate> chain) throws Misconfigured {
    StringBuilder bundle = new StringBuilder(Certificates.pem(chain));
    for (Path file : originRoots) {
      bundle.append(
          Certificates.pem(Pem.read(file, "this entry of upstream.caFiles").certificates()));
    }
    StateFolder.open(stateDir).publish(BUNDLE, bundle + SystemRoots.pem());
  }
}
