package dev.postern.engine.tls;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.FileProblem;
import dev.postern.engine.state.Pem;
import dev.postern.engine.state.StateFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** A CA whose key is in a file: the operator's, or one made in the state folder. */
public final class LocalCa implements CertificateAuthority {
  private static final String KEY = "ca.key";

  private final Signer signer;

  private LocalCa(Signer signer) {
    this.signer = signer;
  }

  /** Loads or makes the CA, and brings {@code ca.crt} and {@code bundle.crt} up to date. */
  public static LocalCa open(@Nullable Path cert, @Nullable Path key, TrustFiles files)
      throws Misconfigured {
    Path stateDir = files.stateDir();
    if ((cert == null) != (key == null)) {
      throw new Misconfigured("ca: give both cert and key, or neither to have a CA made");
    }
    StateFolder state = StateFolder.open(stateDir);
    Path published = files.certificate();
    if (cert == null || key == null) {
      if (Files.exists(published) && !exists(stateDir)) {
        throw new Misconfigured(
            published
                + ": its key, "
                + KEY
                + ", is missing; restore that, or remove this file to have a new CA made");
      }
      key = state.createPrivateOnce(KEY, LocalCa::make);
      cert = Pem.read(key, "the CA key").encodedCertificates().isEmpty() ? published : key;
    }
    Signer signer = CaFiles.load(cert, key, Instant.now());
    if (isSameFile(cert, published)) {
      files.publishBundle(signer.chain());
    } else {
      files.publish(signer.chain());
    }
    return new LocalCa(signer);
  }

  /** Whether a CA has been made in this folder. */
  public static boolean exists(Path stateDir) {
    return Files.exists(stateDir.resolve(KEY));
  }

  @Override
  public Signer signer() {
    return signer;
  }

  /** Key and certificate share a file, so no crash can leave one without the other. */
  public static String make() {
    try {
      KeyPair key = Certificates.newKey();
      Instant now = Instant.now();
      X509Certificate root =
          Certificates.root(key, now.minus(Duration.ofDays(1)), now.plus(Duration.ofDays(3650)));
      return Pem.encode("PRIVATE KEY", key.getPrivate().getEncoded())
          + Pem.encode("CERTIFICATE", root.getEncoded());
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this JDK cannot sign with P-256", e);
    }
  }

  private static boolean isSameFile(Path cert, Path published) throws Misconfigured {
    try {
      return Files.exists(published) && Files.isSameFile(cert, published);
    } catch (IOException e) {
      throw FileProblem.of(published, "read it", e);
    }
  }
}
