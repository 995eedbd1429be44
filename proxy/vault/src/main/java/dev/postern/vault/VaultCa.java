package dev.postern.vault;

import dev.postern.core.net.Backoff;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.secret.FetchPool;
import dev.postern.engine.tls.CaSummary;
import dev.postern.engine.tls.CertificateAuthority;
import dev.postern.engine.tls.Certificates;
import dev.postern.engine.tls.LocalCa;
import dev.postern.engine.tls.Signer;
import dev.postern.engine.tls.TrustFiles;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A short-lived intermediate from Vault, replaced with its key when half its time has passed. A new
 * root is published beside the old one first, and signed under only from the renewal after that.
 */
public final class VaultCa implements CertificateAuthority, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(VaultCa.class);

  private final VaultPki pki;
  private final Vault vault;
  private final TrustFiles files;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(FetchPool.daemons("vault-ca"));
  private volatile Signer signer;

  // Once the timer runs, only its thread touches these three.
  private List<X509Certificate> published;
  private Instant due;
  private final Backoff backoff = new Backoff(Duration.ofSeconds(1), Duration.ofMinutes(1));

  private VaultCa(VaultPki pki, Vault vault, TrustFiles files, Signer first) {
    this.pki = pki;
    this.vault = vault;
    this.files = files;
    signer = first;
    published = issuers(first);
    due = halfLife(first);
  }

  /** Gets the first intermediate and publishes the CAs above it. Nothing works without one. */
  public static VaultCa open(VaultPki pki, Vault vault, TrustFiles files) throws Misconfigured {
    Path stateDir = files.stateDir();
    if (LocalCa.exists(stateDir)) {
      throw new Misconfigured(
          stateDir + " holds the key of an earlier CA; to use Vault's, remove ca.key and ca.crt");
    }
    Signer first = pki.newIntermediate(vault);
    if (!Certificates.isSelfIssued(top(first))) {
      LOG.warn(
          "The chain from Vault ends in no root, which many clients need; import it into {}",
          pki.mount());
    }
    boolean rootChanged = holdsAnotherRoot(files, first);
    files.publish(issuers(first));
    if (rootChanged) {
      LOG.warn(
          "Vault's root has changed to {}; sandboxes need the new {}, and any other proxy on that folder a restart",
          describe(top(first)),
          files.certificate());
    }
    VaultCa ca = new VaultCa(pki, vault, files, first);
    // Certificates expire by the wall clock, so poll it: a long timer would miss a suspend.
    var unused = ca.timer.scheduleWithFixedDelay(ca::renewIfDue, 1, 1, TimeUnit.SECONDS);
    return ca;
  }

  @Override
  public Signer signer() {
    return signer;
  }

  @Override
  public void close() {
    timer.shutdownNow();
  }

  private void renewIfDue() {
    if (Instant.now().isBefore(due)) {
      return;
    }
    try {
      renew();
    } catch (Misconfigured | RuntimeException e) {
      if (!timer.isShutdown()) {
        LOG.warn("The CA, good until {}, was not renewed: {}", signer.notAfter(), e.getMessage());
      }
      due = Instant.now().plus(backoff.nextPause());
    }
  }

  private void renew() throws Misconfigured {
    Signer next = pki.newIntermediate(vault);
    if (!published.contains(top(next))) {
      announce(next);
      return;
    }
    publish(issuers(next));
    if (!top(next).equals(top(signer))) {
      LOG.warn(
          "Now signing under Vault's new root, {}; sandboxes that trust only the old one will fail",
          describe(top(next)));
    }
    if (backoff.isFailing()) {
      LOG.info("The CA is renewed, until {}", next.notAfter());
    }
    signer = next;
    due = halfLife(next);
    backoff.reset();
  }

  /** Vault is asked again at the switch, so a change that is undone by then harms no sandbox. */
  private void announce(Signer next) throws Misconfigured {
    publish(Stream.concat(issuers(signer).stream(), issuers(next).stream()).distinct().toList());
    due = halfLife(signer);
    LOG.warn(
        "Vault's root has changed from {} to {}. {} now holds both; sandboxes need it by {}",
        describe(top(signer)),
        describe(top(next)),
        files.certificate(),
        due.truncatedTo(ChronoUnit.SECONDS));
  }

  private void publish(List<X509Certificate> issuers) throws Misconfigured {
    if (!issuers.equals(published)) {
      files.publish(issuers);
      published = issuers;
    }
  }

  private static boolean holdsAnotherRoot(TrustFiles files, Signer signer) {
    try {
      return files.read().stream()
          .anyMatch(ca -> Certificates.isSelfIssued(ca) && !signer.chain().contains(ca));
    } catch (Misconfigured missingOrDamaged) {
      return false;
    }
  }

  private static String describe(X509Certificate root) {
    CaSummary summary = CaSummary.of(root);
    return "\"" + summary.subject() + "\" (SHA-256 " + summary.fingerprint() + ")";
  }

  private static Instant halfLife(Signer signer) {
    Instant now = Instant.now();
    return now.plus(Duration.between(now, signer.notAfter()).dividedBy(2));
  }

  private static List<X509Certificate> issuers(Signer signer) {
    return signer.chain().subList(1, signer.chain().size());
  }

  private static X509Certificate top(Signer signer) {
    return signer.chain().get(signer.chain().size() - 1);
  }
}
