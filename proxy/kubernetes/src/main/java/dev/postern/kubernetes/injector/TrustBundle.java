package dev.postern.kubernetes.injector;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import dev.postern.engine.tls.Certificates;
import dev.postern.engine.tls.SystemRoots;
import dev.postern.engine.toolenv.JavaTrustStore;
import dev.postern.engine.toolenv.ToolFiles;
import dev.postern.kubernetes.binding.Topology;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The certificates that sandboxes trust: the CA, then the public roots for tunnelled hosts. Holds
 * both the PEM and the JVM form, encoded for a ConfigMap.
 */
record TrustBundle(String pem, String javaStoreBase64) {
  private static final Logger LOG = LoggerFactory.getLogger(TrustBundle.class);

  /** Where a container has the ConfigMap. */
  static final String FOLDER = "/etc/postern/trust";

  /** With the JVM's copy, which is smaller, that stays well under a ConfigMap's 1 MiB. */
  private static final int MAX_PEM_BYTES = 450 << 10;

  static String configMap(Topology topology) {
    return topology == Topology.SIDECAR ? "postern-sidecar-trust" : "postern-trust";
  }

  static TrustBundle read(List<Path> files) throws Misconfigured {
    Set<X509Certificate> all = new LinkedHashSet<>();
    for (Path file : files) {
      all.addAll(Pem.read(file, "the CA certificate").certificates());
    }
    return of(List.copyOf(all));
  }

  static TrustBundle of(List<X509Certificate> ca) throws Misconfigured {
    List<X509Certificate> all = new ArrayList<>(ca);
    all.addAll(publicRoots());
    String pem = Certificates.pem(all);
    if (pem.length() > MAX_PEM_BYTES) {
      throw new Misconfigured(
          "the CA and the public roots are %d certificates, too many for a ConfigMap (leave the public roots out of caCert)"
              .formatted(all.size()));
    }
    return new TrustBundle(pem, Base64.getEncoder().encodeToString(JavaTrustStore.of(all)));
  }

  /** The ConfigMap's text files: the bundle, and the tools' settings that go with it. */
  Map<String, String> textFiles() {
    Map<String, String> files = new TreeMap<>(ToolFiles.settings(FOLDER, false));
    files.put(ToolFiles.BUNDLE, pem);
    return files;
  }

  /** In a fixed order, so that all replicas of one image agree. */
  private static List<X509Certificate> publicRoots() throws Misconfigured {
    List<X509Certificate> roots = new ArrayList<>();
    for (byte[] der : SystemRoots.encoded()) {
      try {
        roots.add(Pem.certificate(der));
      } catch (CertificateException e) {
        LOG.debug("Skipping a system root that the JDK cannot parse", e);
      }
    }
    roots.sort(Comparator.comparing(X509Certificate::getSignature, Arrays::compare));
    return roots;
  }
}
