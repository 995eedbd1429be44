package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;

import io.netty.util.NetUtil;
import java.io.ByteArrayOutputStream;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.SecureRandom;
import java.security.cert.Certificate;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Base64;
import java.util.Date;
import java.util.UUID;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** A certificate authority made for one test run. */
public final class TestCa {
  static final String PASSWORD = "changeit";

  private final Identity root;
  private final Path certificateFile;

  /** A key and its certificate. */
  public record Identity(PrivateKey key, X509Certificate certificate) {
    public String keyPem() {
      return pem("PRIVATE KEY", key.getEncoded());
    }

    public String certificatePem() {
      return pem("CERTIFICATE", unchecked(certificate::getEncoded));
    }

    /** A new file with the certificate and its key. */
    public Path bundle(Lab lab) {
      return lab.file(UUID.randomUUID() + ".pem", certificatePem() + keyPem());
    }

    KeyStore keyStore() {
      return unchecked(
          () -> {
            KeyStore store = KeyStore.getInstance("PKCS12");
            store.load(null, null);
            store.setKeyEntry(
                "origin", key, PASSWORD.toCharArray(), new Certificate[] {certificate});
            return store;
          });
    }

    Path writeKeyStore(Path file) {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      unchecked(() -> keyStore().store(bytes, PASSWORD.toCharArray()));
      return unchecked(() -> Files.write(file, bytes.toByteArray()));
    }
  }

  public TestCa(Path folder) {
    this(folder, Duration.ofDays(30));
  }

  public TestCa(Path folder, Duration left) {
    root = unchecked(() -> sign("Test CA " + UUID.randomUUID(), null, left));
    certificateFile =
        unchecked(() -> Files.writeString(folder.resolve("test-ca.crt"), root.certificatePem()));
  }

  public Identity root() {
    return root;
  }

  /** For a client that trusts this CA alone. */
  public SSLContext trust() {
    return trust(null);
  }

  /** The same, for a client that shows this certificate. */
  SSLContext trustAs(Identity client) {
    return unchecked(
        () -> {
          KeyManagerFactory own = KeyManagerFactory.getInstance("SunX509");
          own.init(client.keyStore(), PASSWORD.toCharArray());
          return trust(own.getKeyManagers());
        });
  }

  private SSLContext trust(KeyManager[] own) {
    return unchecked(
        () -> {
          KeyStore roots = KeyStore.getInstance("PKCS12");
          roots.load(null, null);
          roots.setCertificateEntry("ca", root.certificate());
          TrustManagerFactory managers = TrustManagerFactory.getInstance("PKIX");
          managers.init(roots);
          SSLContext context = SSLContext.getInstance("TLS");
          context.init(own, managers.getTrustManagers(), null);
          return context;
        });
  }

  public Path certificateFile() {
    return certificateFile;
  }

  public Identity issue(String host) {
    return unchecked(() -> sign(host, root, Duration.ofDays(1)));
  }

  public Identity issueExpired(String host) {
    return unchecked(() -> sign(host, root, Duration.ofDays(-1)));
  }

  /** A client certificate whose only names are these URIs. */
  public Identity issueSvid(Duration left, String... ids) {
    return unchecked(() -> sign("workload", root, left, ids));
  }

  private static Identity sign(String name, Identity issuer, Duration left, String... uris)
      throws Exception {
    KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
    generator.initialize(256);
    KeyPair keys = generator.generateKeyPair();
    var subject = new javax.security.auth.x500.X500Principal("CN=" + name);
    var builder =
        new JcaX509v3CertificateBuilder(
            issuer == null ? subject : issuer.certificate().getSubjectX500Principal(),
            new BigInteger(63, new SecureRandom()),
            Date.from(Instant.now().minus(Duration.ofDays(2))),
            Date.from(Instant.now().plus(left)),
            subject,
            keys.getPublic());
    builder.addExtension(Extension.basicConstraints, true, new BasicConstraints(issuer == null));
    builder.addExtension(
        Extension.subjectKeyIdentifier,
        false,
        new JcaX509ExtensionUtils().createSubjectKeyIdentifier(keys.getPublic()));
    if (issuer == null) {
      builder.addExtension(
          Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign | KeyUsage.cRLSign));
    } else {
      builder.addExtension(
          Extension.authorityKeyIdentifier,
          false,
          new JcaX509ExtensionUtils()
              .createAuthorityKeyIdentifier(issuer.certificate().getPublicKey()));
      int kind = NetUtil.isValidIpV4Address(name) ? GeneralName.iPAddress : GeneralName.dNSName;
      GeneralName[] names =
          uris.length == 0
              ? new GeneralName[] {new GeneralName(kind, name)}
              : Arrays.stream(uris)
                  .map(uri -> new GeneralName(GeneralName.uniformResourceIdentifier, uri))
                  .toArray(GeneralName[]::new);
      builder.addExtension(Extension.subjectAlternativeName, false, new GeneralNames(names));
    }
    var signer =
        new JcaContentSignerBuilder("SHA256withECDSA")
            .build(issuer == null ? keys.getPrivate() : issuer.key());
    return new Identity(
        keys.getPrivate(), new JcaX509CertificateConverter().getCertificate(builder.build(signer)));
  }

  static String pem(String type, byte[] der) {
    String body = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der);
    return "-----BEGIN " + type + "-----\n" + body + "\n-----END " + type + "-----\n";
  }
}
