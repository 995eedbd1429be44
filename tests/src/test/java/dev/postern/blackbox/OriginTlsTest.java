package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.OpenSsl;
import dev.postern.kit.OpenSsl.Pair;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Site;
import dev.postern.kit.TestCa;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Postern reaches the origins that curl reaches, and says why it refuses the others. */
class OriginTlsTest {
  static final String P256 = "ec -pkeyopt ec_paramgen_curve:P-256";
  static final String CA = " -addext basicConstraints=critical,CA:TRUE";
  static final String CHACHA = "-tls1_2 -cipher ECDHE-ECDSA-CHACHA20-POLY1305";

  @RegisterExtension static final Lab lab = new Lab();
  static OpenSsl openssl;
  static Pair listedIntermediate;
  static Postern postern;

  @BeforeAll
  static void start() {
    openssl = new OpenSsl(lab);
    listedIntermediate = openssl.issue(openssl.root(), "listed", P256 + CA);
    // With none of the machine's own bans, what is refused is refused by Postern.
    Path security = lab.file("java.security", "jdk.tls.disabledAlgorithms=anon, NULL\n");
    postern =
        lab.postern("allow: []")
            .config(
                "upstream",
                "{caFiles: ['%s', '%s'], dnsServers: ['127.0.0.1:%d']}"
                    .formatted(
                        lab.ca().certificateFile(),
                        listedIntermediate.certificate(),
                        lab.dns().port()))
            .env("JAVA_TOOL_OPTIONS", "-Djava.security.properties=" + security)
            .start();
  }

  @ParameterizedTest
  @CsvSource({
    "my_bucket.s3.test, my_bucket.s3.test, -tls1_3",
    "my_bucket.s3.test, *.s3.test, -tls1_2",
    "my_bucket.s3.test, *.s3.test, " + CHACHA,
    "blog-.pages.test, *.pages.test, -tls1_3",
  })
  void aNameThatTheJdkRejectsGetsSniAndIsVerified(String host, String name, String options) {
    Pair right = openssl.issue(openssl.root(), name, P256);
    String bySni =
        " -servername %s -cert2 %s -key2 %s".formatted(host, right.certificate(), right.key());
    Site site = serve(host, openssl.issue(openssl.root(), "default.test", P256), options + bySni);

    assertThat(curl(site)).startsWith("HTTP/1.1 200");
  }

  @ParameterizedTest
  @CsvSource({
    "my_bucket.s3.test, other_bucket.s3.test",
    "my_bucket.s3.test, my-bucket.s3.test",
    "my_bucket.s3.test, my_*.s3.test",
    "my_bucket.s3.test, s3.test",
    "a.my_bucket.s3.test, *.s3.test",
    "my_bucket.test, *.test",
    "plain.s3.test, other.s3.test",
  })
  void aCertificateForAnotherNameIsRefused(String host, String name) {
    Origin origin = lab.origin(host, HTTP_1, lab.ca().issue(name));

    assertThat(curl(origin)).contains("upstream_tls", "is for another name");
    assertThat(origin.requests()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"my_bucket.s3.test", "plain.s3.test"})
  void theChainIsVerifiedWhateverTheName(String host) {
    Origin stranger = lab.origin(host, HTTP_1, new TestCa(lab.folder()).issue(host));
    Origin expired = lab.origin(host, HTTP_1, lab.ca().issueExpired(host));

    assertThat(curl(stranger)).contains("upstream_tls", "unknown issuer");
    assertThat(curl(expired)).contains("upstream_tls", "is expired");
  }

  @ParameterizedTest
  @CsvSource({
    P256 + "," + CHACHA,
    P256 + ", -tls1_2 -cipher ECDHE-ECDSA-AES256-SHA384",
    P256 + ", -tls1_3 -ciphersuites TLS_CHACHA20_POLY1305_SHA256",
    P256 + ", -tls1_3 -groups X448",
    P256 + ", -tls1_3 -groups P-521",
    "ec -pkeyopt ec_paramgen_curve:P-521, -tls1_3",
    "ed25519, -tls1_3",
    "rsa-pss -pkeyopt rsa_keygen_bits:2048, -tls1_3",
    "rsa:2048, -tls1_2 -cipher ECDHE-RSA-CHACHA20-POLY1305",
    "rsa:2048, -tls1_2 -cipher DHE-RSA-AES128-GCM-SHA256",
  })
  void strongAlgorithmsAreAccepted(String key, String options) {
    Site site = serve("api.test", openssl.issue(openssl.root(), "api.test", key), options);

    assertThat(curl(site)).startsWith("HTTP/1.1 200");
  }

  @ParameterizedTest
  @CsvSource({
    "rsa:1024, -cipher ALL:@SECLEVEL=0, weak key",
    P256 + " -sha1, -cipher ALL:@SECLEVEL=0, weak signature",
    P256 + ", -tls1_1 -cipher ALL:@SECLEVEL=0, lack TLS 1.2",
    P256 + ", -tls1_2 -cipher eNULL:@SECLEVEL=0, weak algorithms",
    P256 + ", -tls1_2 -cipher aNULL:@SECLEVEL=0, weak algorithms",
    P256 + ", -tls1_2 -cipher ALL:!aNULL:@SECLEVEL=0 -sigalgs ECDSA+SHA1, weak algorithms",
  })
  void weakAlgorithmsAreRefused(String key, String options, String cause) {
    Site site = serve("api.test", openssl.issue(openssl.root(), "api.test", key), options);

    assertThat(curl(site)).contains("upstream_tls", cause);
  }

  @Test
  void aSmallDiffieHellmanGroupIsRefused() {
    Path group = lab.folder().resolve("dh.pem");
    lab.command("openssl", "genpkey", "-genparam", "-algorithm", "DH", "-out", group)
        .with("-pkeyopt", "group:modp_1536")
        .output();
    Pair pair = openssl.issue(openssl.root(), "api.test", "rsa:2048");
    String options = "-tls1_2 -cipher DHE-RSA-AES128-GCM-SHA256:@SECLEVEL=0 -dhparam " + group;

    assertThat(curl(serve("api.test", pair, options))).contains("upstream_tls", "weak algorithms");
  }

  @Test
  void theFallbackVerifiesTheNameToo() {
    Site site = serve("api.test", openssl.issue(openssl.root(), "other.test", P256), CHACHA);

    assertThat(curl(site)).contains("upstream_tls", "is for another name");
  }

  @Test
  void anOmittedIntermediateIsNamedWithTheSettingThatMendsIt() {
    Pair unlisted = openssl.issue(openssl.root(), "unlisted", P256 + CA);
    Site broken = serve("api.test", openssl.issue(unlisted, "api.test", P256), "-tls1_3");
    Site mended = serve("api.test", openssl.issue(listedIntermediate, "api.test", P256), "-tls1_3");
    postern.reload("allow: [{%s}, {%s}]", broken.rule(), mended.rule());

    Reply refusal = postern.sandbox().get(broken, "/");

    assertThat(refusal.outcome()).isEqualTo("502 upstream_tls");
    assertThat(refusal.body()).contains("omits its intermediate", "upstream.caFiles");
    assertThat(postern.sandbox().get(mended, "/").outcome()).isEqualTo("200");
  }

  private static Site serve(String host, Pair pair, String options) {
    return openssl.serve(host, pair, List.of(options.split(" ")));
  }

  /** The response's head and body. curl has verified the proxy's certificate for the name. */
  private static String curl(Site site) {
    postern.reload("allow: [{%s}]", site.rule());
    return postern
        .sandbox()
        .curl("--http1.1", "--include", "--suppress-connect-headers", site.url("/"))
        .output();
  }
}
