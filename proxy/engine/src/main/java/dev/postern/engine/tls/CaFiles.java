package dev.postern.engine.tls;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import java.nio.file.Path;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads a CA from its files, and checks that key and chain belong together. */
final class CaFiles {
  private static final Logger LOG = LoggerFactory.getLogger(CaFiles.class);

  private CaFiles() {}

  static Signer load(Path certFile, Path keyFile, Instant now) throws Misconfigured {
    List<X509Certificate> rest = Pem.read(certFile, "the CA certificate").certificates();
    PrivateKey key = Pem.read(keyFile, "the CA key").privateKey();
    if (Certificates.bits(key) < (key.getAlgorithm().equals("RSA") ? 2048 : 256)) {
      throw new Misconfigured(
          keyFile
              + ": the CA key must be RSA of 2048 bits or more, or EC on P-256, P-384 or P-521");
    }
    X509Certificate own =
        rest.stream().filter(c -> Certificates.isPair(c, key)).findFirst().orElse(null);
    if (own == null) {
      throw new Misconfigured(keyFile + ": this key does not match the certificate in " + certFile);
    }
    List<X509Certificate> chain = CaChain.from(own, rest, certFile.toString(), now);
    rest.removeAll(chain);
    if (!rest.isEmpty()) {
      throw new Misconfigured(
          CaChain.about(certFile.toString(), rest.get(0)) + " is not in the CA's chain; remove it");
    }
    Signer signer = new Signer(key, chain);
    if (signer.notAfter().isBefore(now.plus(Duration.ofDays(14)))) {
      LOG.warn("{}: the CA expires at {}", certFile, signer.notAfter());
    }
    return signer;
  }
}
