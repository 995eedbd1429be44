package dev.postern.engine.tls;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.FileProblem;
import dev.postern.engine.state.Pem;
import dev.postern.engine.state.StateFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.PrivateKey;
import java.util.List;

/**
 * Replaces the state folder's own CA in three steps. After each, sandboxes trust both the CA that
 * signed before the step and the one that signs after it.
 */
public record CaRotation(TrustFiles files) {
  private static final String NEXT = "ca.next.key";
  private static final String PREVIOUS = "ca.previous.crt";

  /** The files that may hold a CA which is trusted but does not sign. */
  static List<Path> standbyFiles(Path stateDir) {
    return List.of(stateDir.resolve(NEXT), stateDir.resolve(PREVIOUS));
  }

  /** Makes the next CA, and has sandboxes trust it. */
  public void add() throws Misconfigured {
    if (Files.exists(file(PREVIOUS))) {
      throw new Misconfigured("the last rotation is not finished; run `postern ca rotate drop`");
    }
    // A key that was brought in has its certificate only in ca.crt, which is about to hold two.
    if (Pem.read(file(LocalCa.KEY), "the CA key").encodedCertificates().isEmpty()) {
      PrivateKey key = Pem.read(file(LocalCa.KEY), "the CA key").privateKey();
      write(LocalCa.KEY, Pem.encode("PRIVATE KEY", key.getEncoded()) + signingChain());
    }
    StateFolder.open(files.stateDir()).createPrivateOnce(NEXT, LocalCa::make);
    publish();
  }

  /** Has the next CA sign. The old one stays trusted, for proxies that have yet to switch. */
  public void switchOver() throws Misconfigured {
    if (!Files.exists(file(NEXT))) {
      throw new Misconfigured("there is no next CA; run `postern ca rotate add` first");
    }
    write(PREVIOUS, signingChain());
    try {
      Files.move(file(NEXT), file(LocalCa.KEY), StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw FileProblem.of(file(LocalCa.KEY), "replace it", e);
    }
    publish();
  }

  /** Ends the trust in the CA that does not sign. */
  public void drop() throws Misconfigured {
    for (Path standby : standbyFiles(files.stateDir())) {
      try {
        Files.deleteIfExists(standby);
      } catch (IOException e) {
        throw FileProblem.of(standby, "delete it", e);
      }
    }
    publish();
  }

  private String signingChain() throws Misconfigured {
    return Certificates.pem(publish().signer().chain());
  }

  private LocalCa publish() throws Misconfigured {
    return LocalCa.open(null, null, files);
  }

  private void write(String name, String pem) throws Misconfigured {
    try {
      StateFolder.open(files.stateDir()).writePrivate(name, pem, true);
    } catch (IOException e) {
      throw FileProblem.of(file(name), "write it", e);
    }
  }

  private Path file(String name) {
    return files.stateDir().resolve(name);
  }
}
