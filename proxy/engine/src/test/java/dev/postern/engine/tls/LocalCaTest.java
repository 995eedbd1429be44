package dev.postern.engine.tls;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.net.Host;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import java.io.File;
import java.net.URI;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LocalCaTest {
  @TempDir static Path files;
  @TempDir Path state;

  @BeforeAll
  static void followTheRecipes() throws Exception {
    Matcher recipe =
        Pattern.compile("(?s)```sh\n(.*?)```")
            .matcher(Files.readString(Path.of("../certs/README.md")));
    while (recipe.find()) {
      sh(recipe.group(1));
    }
    sh(
        """
        openssl pkey -in root.key -traditional -out sec1.key
        openssl pkey -in postern.key -traditional -out pkcs1.key
        openssl pkey -in root.key -aes128 -passout pass:abcd -out encrypted.key
        openssl pkey -in root.key -traditional -aes128 -passout pass:abcd -out encrypted-sec1.key
        openssl req -x509 -key root.key -subj /CN=a -addext basicConstraints=CA:FALSE -out leaf.crt
        openssl req -x509 -key root.key -subj /CN=a -addext keyUsage=digitalSignature -out usage.crt
        openssl genpkey -algorithm ed25519 -out ed.key
        cat root.crt postern.crt > reversed.crt
        cat postern.crt usage.crt > stray.crt
        head -n 3 root.key > cut.key
        """);
  }

  @Test
  void aP256KeyPairsOnlyWithItsOwnCertificate() throws Exception {
    KeyPair key = Certificates.newKey();
    X509Certificate root = Certificates.root(key, Instant.now(), Instant.now());

    assertThat(Certificates.isPair(root, key.getPrivate())).isTrue();
    assertThat(Certificates.isPair(root, Certificates.newKey().getPrivate())).isFalse();
  }

  @Test
  void theJvmsStoreFollowsTheBundleWhateverItsDate() throws Exception {
    TrustFiles trust = new TrustFiles(state);
    File store = state.resolve("truststore.jks").toFile();
    LocalCa.open(null, null, trust);
    trust.publishForTools(URI.create("http://127.0.0.1:3128"));
    assertThat(store.setLastModified(Instant.now().plusSeconds(3600).toEpochMilli())).isTrue();
    X509Certificate next = Certificates.root(Certificates.newKey(), Instant.now(), Instant.now());

    trust.publish(List.of(next));

    assertThat(KeyStore.getInstance(store, (char[]) null).getCertificateAlias(next)).isNotNull();
  }

  @Test
  void theFirstStartMakesACaAndLaterOnesKeepIt() throws Exception {
    LocalCa ca = LocalCa.open(null, null, new TrustFiles(state));
    Files.delete(new TrustFiles(state).certificate());

    assertThat(LocalCa.open(null, null, new TrustFiles(state)).signer().chain())
        .isEqualTo(ca.signer().chain());
    assertThat(
            sh(
                "openssl x509 -noout -fingerprint -sha256 -in "
                    + new TrustFiles(state).certificate()))
        .contains(CaSummary.of(ca.signer().chain().get(0)).fingerprint());
    assertThat(new TrustFiles(state).bundle())
        .content()
        .startsWith(Files.readString(new TrustFiles(state).certificate()))
        .doesNotContain("PRIVATE");
    assertThat(Pem.read(new TrustFiles(state).bundle(), "it").encodedCertificates())
        .hasSizeGreaterThan(10);
    assertStrict(ca, "api.test", "-verify_hostname");
    assertStrict(ca, ("a".repeat(60) + ".").repeat(4) + "test", "-verify_hostname");
    assertStrict(ca, "192.0.2.1", "-verify_ip");
    assertStrict(ca, "2001:db8::1", "-verify_ip");
  }

  @Test
  void aTrustedCaIsNeverReplacedSilently() throws Exception {
    LocalCa.open(null, null, new TrustFiles(state));
    Files.delete(state.resolve("ca.key"));
    assertThatThrownBy(() -> LocalCa.open(null, null, new TrustFiles(state)))
        .hasMessageContaining("is missing");
  }

  @ParameterizedTest
  @CsvSource({
    "root.crt,root.key",
    "root.crt,sec1.key",
    "chain.crt,postern.key",
    "reversed.crt,pkcs1.key"
  })
  void anOperatorsCaSignsLeavesThatStrictClientsAccept(String cert, String key) throws Exception {
    assertStrict(
        LocalCa.open(files.resolve(cert), files.resolve(key), new TrustFiles(state)),
        "api.test",
        "-verify_hostname");
  }

  @ParameterizedTest
  @CsvSource({"UTF-8", "UTF-16LE"})
  void pemFilesMayHaveAByteOrderMark(Charset charset) throws Exception {
    for (String name : List.of("root.crt", "root.key")) {
      Files.writeString(
          state.resolve(name), "\uFEFF" + Files.readString(files.resolve(name)), charset);
    }
    assertStrict(
        LocalCa.open(state.resolve("root.crt"), state.resolve("root.key"), new TrustFiles(state)),
        "api.test",
        "-verify_hostname");
  }

  @ParameterizedTest
  @CsvSource({
    "absent.crt,root.key,no such file",
    "root.crt,postern.key,does not match",
    "root.crt,encrypted.key,is encrypted",
    "root.crt,encrypted-sec1.key,is encrypted",
    "root.crt,cut.key,cut short",
    "root.crt,ed.key,must be RSA",
    "root.crt,root.crt,no PEM private key",
    "root.key,root.key,no PEM certificate",
    "leaf.crt,root.key,is not a CA",
    "usage.crt,root.key,lacks keyCertSign",
    "stray.crt,postern.key,not in the CA's chain"
  })
  void badFilesGetOneLine(String cert, String key, String message) {
    assertThatThrownBy(
            () -> LocalCa.open(files.resolve(cert), files.resolve(key), new TrustFiles(state)))
        .isInstanceOf(Misconfigured.class)
        .hasMessageStartingWith(files.toString())
        .hasMessageContaining(message)
        .hasMessageNotContaining("\n");
  }

  @Test
  void anExpiredCaIsRefused() {
    Instant later = Instant.now().plus(Duration.ofDays(400));
    assertThatThrownBy(
            () -> CaFiles.load(files.resolve("chain.crt"), files.resolve("postern.key"), later))
        .hasMessageContaining("expired at");
  }

  @ParameterizedTest
  @CsvSource({
    "rsa:2048, -addext authorityKeyIdentifier=none",
    "rsa:2048, -CA root.crt -CAkey root.key",
    "ec -pkeyopt ec_paramgen_curve:P-256, -addext authorityKeyIdentifier=none",
    "ec -pkeyopt ec_paramgen_curve:P-256, -CA root.crt -CAkey root.key"
  })
  void aLeafCopiesItsCasKeyIdRatherThanComputingIt(String key, String issuer) throws Exception {
    sh(
        "openssl req -x509 -nodes -subj /CN=own -keyout own.key -out own.crt -days 30"
            + " -addext keyUsage=critical,keyCertSign -addext subjectKeyIdentifier=0102030405"
            + " -newkey %s %s".formatted(key, issuer));
    if (issuer.startsWith("-CA")) {
      sh("cat root.crt >> own.crt");
    }

    assertStrict(
        LocalCa.open(files.resolve("own.crt"), files.resolve("own.key"), new TrustFiles(state)),
        "api.test",
        "-verify_hostname");
    assertThat(sh("openssl x509 -noout -ext authorityKeyIdentifier -in " + state.resolve("leaf")))
        .contains("01:02:03:04:05");
  }

  private void assertStrict(LocalCa ca, String host, String check) throws Exception {
    var chain =
        ca.signer().issue(Host.parse(host), Certificates.newKey().getPublic(), Instant.now());
    Path leaf =
        Files.writeString(
            state.resolve("leaf"), Pem.encode("CERTIFICATE", chain.get(0).getEncoded()));
    String verify = "openssl verify -x509_strict -purpose sslserver -CAfile";
    assertThat(
            sh(
                String.join(
                    " ",
                    verify,
                    new TrustFiles(state).certificate().toString(),
                    check,
                    host,
                    leaf.toString())))
        .contains(": OK");
  }

  private static String sh(String script) throws Exception {
    Process shell =
        new ProcessBuilder("sh", "-ec", script)
            .directory(files.toFile())
            .redirectErrorStream(true)
            .start();
    String output = new String(shell.getInputStream().readAllBytes(), UTF_8);
    assertThat(shell.waitFor()).as(output).isZero();
    return output;
  }
}
