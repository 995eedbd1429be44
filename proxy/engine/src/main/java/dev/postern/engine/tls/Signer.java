package dev.postern.engine.tls;

import dev.postern.core.net.Host;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.CertificateExpiredException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** A CA's key, with its certificate chain. Not a record, whose toString would print the key. */
public final class Signer {
  private static final Duration LEAF_LIFETIME = Duration.ofHours(24);

  /** For clients whose clocks are behind. */
  static final Duration BACKDATE = Duration.ofHours(1);

  private final PrivateKey key;
  private final List<X509Certificate> chain;

  /** The key's own certificate comes first, then each one's issuer. */
  public Signer(PrivateKey key, List<X509Certificate> chain) {
    this.key = key;
    this.chain = List.copyOf(chain);
  }

  public List<X509Certificate> chain() {
    return chain;
  }

  /** When the first certificate of the chain expires. */
  public Instant notAfter() {
    return chain.stream()
        .map(c -> c.getNotAfter().toInstant())
        .min(Comparator.naturalOrder())
        .orElseThrow();
  }

  /** A new leaf, followed by the intermediates that a client needs to reach the root. */
  List<X509Certificate> issue(Host host, PublicKey leafKey, Instant now)
      throws GeneralSecurityException {
    Instant limit = notAfter();
    if (!now.isBefore(limit)) {
      throw new CertificateExpiredException("the CA expired at " + limit);
    }
    Instant wanted = now.plus(LEAF_LIFETIME);
    Instant end = wanted.isBefore(limit) ? wanted : limit;
    List<X509Certificate> served = new ArrayList<>();
    served.add(Certificates.leaf(host, leafKey, chain.get(0), key, now.minus(BACKDATE), end));
    chain.stream().filter(c -> !Certificates.isSelfIssued(c)).forEach(served::add);
    return served;
  }
}
