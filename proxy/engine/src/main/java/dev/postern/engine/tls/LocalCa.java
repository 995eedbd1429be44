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
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A CA whose key is in a file: the operator's, or one made in the state folder. */
public final class LocalCa implements CertificateAuthority {
  static final String KEY = "ca.key";

  private final Signer signer;
  private final List<X509Certificate> trusted;

  private LocalCa(Signer signer, List<X509Certificate> trusted) {
    this.signer = signer;
    this.trusted = trusted;
  }

  /** Loads or makes the CA, and brings {@code ca.crt} and {@code bundle.crt} up to date. */
  public static LocalCa open(@Nullable Path cert, @Nullable Path key, TrustFiles files)
      throws Misconfigured {
    if ((cert == null) != (key == null)) {
      throw new Misconfigured("ca: give both cert and key, or neither to have a CA made");
    }
    StateFolder state = StateFolder.open(files.stateDir());
    if (key == null) {
      if (Files.exists(files.certificate()) && !exists(files.stateDir())) {
        throw new Misconfigured(
            files.certificate()
                + ": its key, "
                + KEY
                + ", is missing; restore that, or remove this file to have a new CA made");
      }
      state.createPrivateOnce(KEY, LocalCa::make);
    }
    return load(cert, key, files);
  }

  /** As {@link #open}, and loaded again at each refresh that finds its files changed. */
  public static Reloaded<LocalCa> follow(@Nullable Path cert, @Nullable Path key, TrustFiles files)
      throws Misconfigured {
    List<Path> sources = new ArrayList<>(standbyFiles(key, files));
    sources.addAll(
        0,
        key == null || cert == null ? List.of(files.stateDir().resolve(KEY)) : List.of(cert, key));
    return new Reloaded<>(sources, () -> open(cert, key, files), () -> load(cert, key, files));
  }

  private static LocalCa load(@Nullable Path cert, @Nullable Path key, TrustFiles files)
      throws Misconfigured {
    List<Path> standby = standbyFiles(key, files);
    if (cert == null || key == null) {
      key = files.stateDir().resolve(KEY);
      cert =
          Pem.read(key, "the CA key").encodedCertificates().isEmpty() ? files.certificate() : key;
    }
    Signer signer = CaFiles.load(cert, key, Instant.now());
    Set<X509Certificate> all = new LinkedHashSet<>(signer.chain());
    for (Path file : standby) {
      if (files.otherCas().contains(file) || Files.exists(file)) {
        all.addAll(Pem.read(file, "a CA that is also trusted").certificates());
      }
    }
    List<X509Certificate> trusted = List.copyOf(all);
    if (isSameFile(cert, files.certificate())) {
      files.publishBundle(trusted);
    } else {
      files.publish(trusted);
    }
    return new LocalCa(signer, trusted);
  }

  private static List<Path> standbyFiles(@Nullable Path ownKey, TrustFiles files) {
    return ownKey == null ? CaRotation.standbyFiles(files.stateDir()) : files.otherCas();
  }

  /** The signer's chain, then the CAs that sandboxes trust beside it during a rotation. */
  public List<X509Certificate> trusted() {
    return trusted;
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
