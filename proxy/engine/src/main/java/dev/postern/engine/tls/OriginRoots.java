package dev.postern.engine.tls;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Suppliers;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.PKIXBuilderParameters;
import java.security.cert.TrustAnchor;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.net.ssl.CertPathTrustManagerParameters;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509ExtendedTrustManager;
import javax.security.auth.x500.X500Principal;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The roots that origins are verified against: the operator's, and the system's. Parsing all of the
 * system's would be a fifth of start-up, so only those that a chain names are parsed.
 */
final class OriginRoots {
  private static final Logger LOG = LoggerFactory.getLogger(OriginRoots.class);

  private final List<X509Certificate> own = new ArrayList<>();

  /** With a char for each byte, since the JVM searches text fastest. */
  private final Supplier<List<String>> system;

  private final Supplier<List<X509Certificate>> all = Suppliers.memoize(() -> parse(root -> true));

  OriginRoots(List<Path> caFiles, Reloaded.Loader<List<byte[]>> systemRoots) throws Misconfigured {
    for (Path file : caFiles) {
      own.addAll(Pem.read(file, "this entry of upstream.caFiles").certificates());
    }
    system = Suppliers.memoize(() -> read(systemRoots));
  }

  /** Reads the system's roots, which the first chain would otherwise wait for. */
  void prepare() {
    var unused = system.get();
  }

  /**
   * The JDK's verifier. The search only narrows the roots that it gets, so it can admit nothing.
   */
  X509ExtendedTrustManager verifierOf(X509Certificate[] chain) throws CertificateException {
    List<X500Principal> issuers =
        Stream.of(chain).map(X509Certificate::getIssuerX500Principal).toList();
    List<String> names = issuers.stream().map(name -> text(name.getEncoded())).toList();
    Set<X509Certificate> roots = new HashSet<>(own);
    roots.addAll(parse(root -> names.stream().anyMatch(root::contains)));
    // Two names can be equal and have different bytes.
    if (roots.stream().noneMatch(root -> issuers.contains(root.getSubjectX500Principal()))) {
      roots.addAll(all.get());
    }
    Set<TrustAnchor> anchors =
        roots.stream().map(root -> new TrustAnchor(root, null)).collect(toSet());
    try {
      var checks = new PKIXBuilderParameters(anchors, null);
      checks.setRevocationEnabled(false); // As by default: it would fetch URLs that origins choose.
      checks.addCertPathChecker(new MinimumStrength());
      TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
      factory.init(new CertPathTrustManagerParameters(checks));
      return (X509ExtendedTrustManager) factory.getTrustManagers()[0];
    } catch (GeneralSecurityException e) {
      throw new CertificateException(e);
    }
  }

  private List<X509Certificate> parse(Predicate<String> wanted) {
    List<X509Certificate> roots = new ArrayList<>();
    for (String root : system.get()) {
      try {
        if (wanted.test(root)) {
          roots.add(Pem.certificate(root.getBytes(ISO_8859_1)));
        }
      } catch (CertificateException e) {
        LOG.debug("Skipping a system root that the JDK cannot parse", e);
      }
    }
    return roots;
  }

  private static List<String> read(Reloaded.Loader<List<byte[]>> roots) {
    try {
      return roots.load().stream().map(OriginRoots::text).toList();
    } catch (Misconfigured e) {
      LOG.error("Only upstream.caFiles are trusted: {}", e.getMessage());
      return List.of();
    }
  }

  private static String text(byte[] der) {
    return new String(der, ISO_8859_1);
  }
}
