package dev.postern.engine.tls;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.X509ExtendedTrustManager;
import org.bouncycastle.asn1.DERPrintableString;
import org.bouncycastle.asn1.x500.RDN;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x500.style.BCStyle;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OriginRootsTest {
  static final X500Name ROOT = new X500Name("CN=Root");
  static final X500Name ORIGIN = new X500Name("CN=origin.test");

  final KeyPair rootKey = Certificates.newKey();
  final KeyPair otherKey = Certificates.newKey();
  OriginRoots roots;

  @BeforeEach
  void trustTwoSystemRootsAndOneThatIsDamaged() throws Exception {
    X500Name other = new X500Name("CN=Other");
    byte[] root = issue(ROOT, rootKey, ROOT, rootKey).getEncoded();
    List<byte[]> system =
        List.of(
            Arrays.copyOf(root, 200), issue(other, otherKey, other, otherKey).getEncoded(), root);
    roots = new OriginRoots(List.of(), () -> system);
  }

  @Test
  void onlyTheRootThatAChainNamesIsParsed() throws Exception {
    X500Name middle = new X500Name("CN=Intermediate");
    KeyPair middleKey = Certificates.newKey();

    assertThat(
            verify(
                issue(ORIGIN, Certificates.newKey(), middle, middleKey),
                issue(middle, middleKey, ROOT, rootKey)))
        .containsExactly("CN=Root");
  }

  @Test
  void aRootIsFoundThoughItsNameIsEncodedAnotherWay() throws Exception {
    X500Name printable =
        new X500Name(new RDN[] {new RDN(BCStyle.CN, new DERPrintableString("Root"))});

    assertThat(verify(issue(ORIGIN, Certificates.newKey(), printable, rootKey)))
        .containsExactlyInAnyOrder("CN=Root", "CN=Other");
  }

  @Test
  void aRootsNameWithoutItsKeyIsRefused() {
    KeyPair forged = Certificates.newKey();

    assertThatThrownBy(
            () ->
                verify(
                    issue(ORIGIN, Certificates.newKey(), ROOT, forged),
                    issue(ROOT, forged, ROOT, forged)))
        .isInstanceOf(CertificateException.class);
  }

  @Test
  void rootsThatCannotBeReadTrustNothing() throws Exception {
    roots =
        new OriginRoots(
            List.of(),
            () -> {
              throw new Misconfigured("damaged");
            });

    assertThatThrownBy(() -> verify(issue(ORIGIN, Certificates.newKey(), ROOT, rootKey)))
        .isInstanceOf(CertificateException.class);
  }

  @Test
  void aBundleThatIsCutShortIsNotPassedOnToSandboxes(@TempDir Path folder) throws Exception {
    String one = Certificates.pem(List.of(issue(ROOT, rootKey, ROOT, rootKey)));
    Path whole = Files.writeString(folder.resolve("whole"), "# A comment\n" + one);
    Path cut = Files.writeString(folder.resolve("cut"), one + one.substring(0, 100));

    assertThat(SystemRoots.copyOf(whole)).endsWith(one);
    assertThatThrownBy(() -> SystemRoots.copyOf(cut)).hasMessageContaining("cut short");
  }

  /** Gives the roots that the chain was checked against. */
  private Stream<String> verify(X509Certificate... chain) throws CertificateException {
    X509ExtendedTrustManager verifier = roots.verifierOf(chain);
    verifier.checkServerTrusted(chain, "UNKNOWN");
    return Stream.of(verifier.getAcceptedIssuers())
        .map(root -> root.getSubjectX500Principal().getName());
  }

  private static X509Certificate issue(X500Name subject, KeyPair key, X500Name issuer, KeyPair by)
      throws Exception {
    Instant now = Instant.now();
    return Pem.certificate(
        new JcaX509v3CertificateBuilder(
                issuer,
                BigInteger.ONE,
                Date.from(now.minusSeconds(60)),
                Date.from(now.plusSeconds(3600)),
                subject,
                key.getPublic())
            .addExtension(
                Extension.basicConstraints, true, new BasicConstraints(!subject.equals(ORIGIN)))
            .build(new JcaContentSignerBuilder("SHA256withECDSA").build(by.getPrivate()))
            .getEncoded());
  }
}
