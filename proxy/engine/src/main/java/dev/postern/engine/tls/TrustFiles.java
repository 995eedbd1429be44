package dev.postern.engine.tls;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import dev.postern.engine.state.StateFolder;
import dev.postern.engine.toolenv.JavaTrustStore;
import dev.postern.engine.toolenv.ToolEnvironment;
import dev.postern.engine.toolenv.ToolFiles;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The files of the state folder that tell sandboxes what to trust.
 *
 * @param originRoots {@code upstream.caFiles}: through a tunnel, the sandbox itself verifies the
 *     origin
 * @param otherCas {@code ca.alsoTrust}
 */
public record TrustFiles(Path stateDir, List<Path> originRoots, List<Path> otherCas) {
  private static final String CERTIFICATE = "ca.crt";

  /** For reading what has been published. */
  public TrustFiles(Path stateDir) {
    this(stateDir, List.of(), List.of());
  }

  /** The CA's certificate, then its issuers. */
  public Path certificate() {
    return stateDir.resolve(CERTIFICATE);
  }

  /** The CA's chain, then the origins' roots and the system's. */
  public Path bundle() {
    return stateDir.resolve(ToolFiles.BUNDLE);
  }

  public boolean exist() {
    return Files.exists(certificate()) && Files.exists(bundle());
  }

  public List<X509Certificate> read() throws Misconfigured {
    return Pem.read(certificate(), "the CA certificate").certificates();
  }

  /** Every file of the state folder that a sandbox may read. */
  public List<Path> published() {
    return Stream.concat(Stream.of(CERTIFICATE), ToolFiles.NAMES.stream())
        .map(stateDir::resolve)
        .toList();
  }

  /** Writes the rest of the {@link ToolFiles}, and gives the variables that name them. */
  public ToolEnvironment publishForTools(URI proxy) throws Misconfigured {
    // It is older only if it is missing, or a run ended between writing the two.
    if (javaStore().toFile().lastModified() <= bundle().toFile().lastModified()) {
      publishForJava();
    }
    String folder = stateDir.toAbsolutePath().normalize().toString();
    for (Map.Entry<String, String> file : ToolFiles.settings(folder, true).entrySet()) {
      StateFolder.open(stateDir).publish(file.getKey(), file.getValue());
    }
    return new ToolEnvironment(proxy, folder);
  }

  /** Writes the bundle in the JVM's form. That parses every root, so it is done only on demand. */
  private void publishForJava() throws Misconfigured {
    byte[] store = JavaTrustStore.of(Pem.read(bundle(), "the bundle").certificates());
    StateFolder.open(stateDir).publish(JavaTrustStore.FILE_NAME, store);
  }

  /** Rewrites the certificate, the bundle and, if there is one, the JVM's store. */
  public void publish(List<X509Certificate> chain) throws Misconfigured {
    StateFolder.open(stateDir).publish(CERTIFICATE, Certificates.pem(chain));
    publishBundle(chain);
  }

  void publishBundle(List<X509Certificate> chain) throws Misconfigured {
    String bundle = Certificates.pem(chain) + withSystemRoots(originRoots);
    if (StateFolder.open(stateDir).publish(ToolFiles.BUNDLE, bundle) && Files.exists(javaStore())) {
      publishForJava();
    }
  }

  private Path javaStore() {
    return stateDir.resolve(JavaTrustStore.FILE_NAME);
  }

  /** The certificates of {@code upstream.caFiles}, then the system's roots, in PEM. */
  public static String withSystemRoots(List<Path> caFiles) throws Misconfigured {
    StringBuilder pem = new StringBuilder();
    for (Path file : caFiles) {
      pem.append(Certificates.pem(Pem.read(file, "this entry of upstream.caFiles").certificates()));
    }
    return pem + SystemRoots.pem();
  }
}
