package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Running;
import dev.postern.kit.Setup;
import dev.postern.kit.Vault;
import java.io.ByteArrayInputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** An intermediate from real Vault, on a token that has only the shipped policies. */
class VaultCaTest {
  @RegisterExtension static final Lab lab = new Lab();

  private static final Pattern PEM =
      Pattern.compile("(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----");
  private static final Path POLICIES = Lab.checkout().resolve("deploy/vault");

  private static Vault vault;
  private static Origin api;
  private static String root;
  private static String token;
  private static Setup setup;
  private static Postern postern;

  @BeforeAll
  static void start() {
    vault = lab.vault();
    vault.run("secrets", "enable", "-max-lease-ttl=87600h", "pki");
    root =
        vault.run(
            "write",
            "-field=certificate",
            "pki/root/generate/internal",
            "common_name=Sandbox root",
            "key_type=ec",
            "ttl=87600h");
    vault.run("policy", "write", "postern", POLICIES.resolve("postern.hcl"));
    allowSigning();
    token =
        vault
            .run(
                "token",
                "create",
                "-field=token",
                "-no-default-policy",
                "-policy=postern",
                "-policy=postern-ca")
            .strip();
    api = lab.origin("api.test", HTTP_1);
    setup = proxy(vault.address());
    postern = setup.start();
  }

  @Test
  void curlAndStrictOpensslAcceptTheChainOnVaultsRootAlone() throws Exception {
    List<String> chain = servedChain();

    lab.command("openssl", "verify", "-x509_strict", "-purpose", "sslserver")
        .with(
            "-verify_hostname",
            api.host(),
            "-attime",
            parse(chain.get(0)).getNotAfter().toInstant().getEpochSecond() - 1)
        .with("-CAfile", lab.file("root.crt", root), "-untrusted", lab.file("ca.crt", chain.get(1)))
        .with(lab.file("leaf.crt", chain.get(0)))
        .output();
    assertThat(parse(chain.get(1)).getBasicConstraints()).isZero();
    assertThat(parse(chain.get(0)).getNotAfter())
        .isBeforeOrEqualTo(parse(chain.get(1)).getNotAfter());
  }

  @Test
  void theIntermediateAndItsKeyAreReplacedWithNoFailedRequest() throws Exception {
    List<String> first = servedChain();

    List<String> next =
        eventually()
            .pollInterval(Duration.ofMillis(200))
            .until(VaultCaTest::servedChain, chain -> !chain.get(1).equals(first.get(1)));

    assertThat(parse(next.get(1)).getPublicKey()).isNotEqualTo(parse(first.get(1)).getPublicKey());
    parse(next.get(0)).verify(parse(next.get(1)).getPublicKey());
  }

  @Test
  void anExpiredIntermediateMakesTheProxyUnreadyUntilVaultSignsAgain() {
    vault.run("policy", "delete", "postern-ca");
    try {
      eventually().until(() -> postern.admin("GET", "/readyz").status() == 503);
      assertThat(postern.admin("GET", "/readyz").body()).contains("the CA expired");
      assertThat(postern.running().stderr()).contains("was not renewed");
      assertThat(postern.sandbox().curl("-k", api.url("/")).run().exitStatus()).isNotZero();
    } finally {
      allowSigning();
    }

    eventually().until(() -> postern.admin("GET", "/readyz").status() == 200);
    assertThat(servedChain()).hasSizeGreaterThan(1);
  }

  @Test
  void theStateFolderHoldsVaultsRootAndNoCaKey() throws Exception {
    // With the root in place, neither command needs to log in.
    setup.command("env", "--listen", "127.0.0.1:3128").env("VAULT_TOKEN", "").output();
    assertThat(setup.command("ca", "show").env("VAULT_TOKEN", "").output())
        .contains("CN=Sandbox root");

    assertThat(Files.readString(postern.file("state/ca.crt")).strip()).isEqualTo(root.strip());
    assertThat(Files.readString(postern.file("state/bundle.crt"))).startsWith(root.strip());
    KeyStore java =
        KeyStore.getInstance(postern.file("state/truststore.jks").toFile(), (char[]) null);
    assertThat(java.getCertificateAlias(parse(root))).isNotNull();
    try (Stream<Path> files = Files.list(postern.file("state"))) {
      assertThat(
              files
                  .filter(Files::isRegularFile)
                  .filter(VaultCaTest::holdsAKey)
                  .map(file -> file.getFileName().toString()))
          .containsExactly("audit.key");
    }
  }

  @Test
  void caInitFetchesTheRootButLeavesAnEarlierCaAlone() throws Exception {
    Path state = lab.folder();
    Path key = Files.writeString(state.resolve("ca.key"), "an earlier key");

    Running refused = setup.command("ca", "init", "--state-dir", state).run();

    assertThat(refused.exitStatus()).isOne();
    assertThat(refused.stderr()).contains("earlier CA");
    Files.delete(key);
    assertThat(setup.command("ca", "init", "--state-dir", state).output())
        .contains("CN=Sandbox root");
  }

  @Test
  void aNewRootIsPublishedBesideTheOldOneBeforeItIsUsed() throws Exception {
    String old = newRoot("rotated", "Old root");
    Postern rotating = proxyOn("rotated", "20s").start();
    Path bundle = rotating.file("state/bundle.crt");
    String next = newRoot("rotated", "New root");

    eventually().until(() -> rotating.running().stderr().contains("root has changed"));
    Path both = lab.file("both.crt", Files.readString(bundle));
    assertThat(Files.readString(both)).contains(old, next);
    assertThat(rotating.running().stderr()).contains("CN=New root", "CN=Old root");
    assertThat(isServed(rotating, lab.file("old.crt", old))).isTrue();

    Path nextAlone = lab.file("next.crt", next);
    eventually()
        .until(
            () -> {
              assertThat(isServed(rotating, both)).isTrue();
              return isServed(rotating, nextAlone);
            });
    eventually().until(() -> rotating.running().stderr().contains("Now signing under"));
    assertThat(Files.readString(bundle)).contains(next).doesNotContain(old);
    rotating.stop();
  }

  @Test
  void aRootChangeThatIsUndoneInTimeNeverReachesSandboxes() throws Exception {
    String old = newRoot("undone", "Old root");
    Postern steady = proxyOn("undone", "20s").start();
    String issuer = vault.read("undone/config/issuers").at("/data/default").asText();
    newRoot("undone", "Mistake");
    eventually().until(() -> steady.running().stderr().contains("root has changed"));
    Path oldAlone = lab.file("old.crt", old);
    assertThat(isServed(steady, oldAlone)).isTrue();

    vault.write("undone/config/issuers", "{'default': '" + issuer + "'}");

    eventually().until(() -> Files.readString(steady.file("state/ca.crt")).strip().equals(old));
    assertThat(isServed(steady, oldAlone)).isTrue();
    assertThat(steady.running().stderr()).doesNotContain("Now signing under");
    steady.stop();
  }

  @Test
  void aRootThatChangedSinceTheLastStartIsReplacedWithAWarning() throws Exception {
    Path state = lab.folder();
    newRoot("restarted", "Old root");
    Setup restarted = proxyOn("restarted", "1h");
    restarted.command("ca", "init", "--state-dir", state).output();
    assertThat(restarted.command("ca", "init", "--state-dir", state).run().stderr()).isEmpty();
    String next = newRoot("restarted", "New root");

    Running again = restarted.command("ca", "init", "--state-dir", state).run();

    assertThat(again.stderr()).contains("root has changed", "CN=New root");
    assertThat(Files.readString(state.resolve("ca.crt")).strip()).isEqualTo(next);
  }

  @Test
  void vaultDownAtStartIsOneLine() {
    String nowhere = "http://127.0.0.1:" + lab.deadSite("vault.test").port();

    Running run = proxy(nowhere).command("run").run();

    assertThat(run.exitStatus()).isOne();
    assertThat(run.stderr()).hasLineCount(1).contains("cannot get the CA from Vault", nowhere);
  }

  @Test
  void theShippedPoliciesRefuseWiderRequests() throws Exception {
    String sign = "pki/issuer/default/sign-intermediate";

    // 400 is past the policy: the engine then misses the signing request.
    assertThat(post(sign, "{'max_path_length':'0'}")).isEqualTo(400);
    assertThat(post(sign, "{'max_path_length':'1'}")).isEqualTo(403);
    assertThat(post(sign, "{'ttl':'1h'}")).isEqualTo(403);
    assertThat(post(sign, "{'max_path_length':'0','use_csr_values':true}")).isEqualTo(403);
    assertThat(post("sys/leases/revoke/db/creds/agents/1", "{}")).isEqualTo(204);
    assertThat(post("sys/leases/revoke/db/creds/payroll/1", "{}")).isEqualTo(403);
    assertThat(post("sys/leases/revoke/db/creds/agents/1", "{'lease_id':'db/creds/payroll/1'}"))
        .isEqualTo(403);
    assertThat(post("sys/leases/renew", "{'lease_id':'db/creds/agents/1','increment':60}"))
        .isEqualTo(400);
    assertThat(post("sys/leases/renew", "{'lease_id':'db/creds/payroll/1'}")).isEqualTo(403);
  }

  private static Setup proxy(String vaultAddress) {
    return lab.postern("allow: [{%s}]", api.rule())
        .config("ca", "{vault: {mount: pki, ttl: 5s}}")
        .env("VAULT_ADDR", vaultAddress)
        .env("VAULT_TOKEN", token);
  }

  /** Makes a root the default issuer of this mount, which is made if need be. */
  private static String newRoot(String mount, String name) {
    if (!vault.read("sys/mounts").path("data").has(mount + "/")) {
      vault.write("sys/mounts/" + mount, "{'type': 'pki'}");
    }
    JsonNode made =
        vault
            .write(
                mount + "/root/generate/internal",
                "{'common_name': '" + name + "', 'key_type': 'ec', 'ttl': '24h'}")
            .path("data");
    vault.write(
        mount + "/config/issuers", "{'default': '" + made.path("issuer_id").asText() + "'}");
    return made.path("certificate").asText().strip();
  }

  private static Setup proxyOn(String mount, String ttl) throws Exception {
    String shipped = Files.readString(POLICIES.resolve("postern-ca.hcl"));
    vault.policy(mount, shipped.replace("\"pki/", "\"" + mount + "/"));
    return lab.postern("allow: [{%s}]", api.rule())
        .config("ca", "{vault: {mount: " + mount + ", ttl: " + ttl + "}}")
        .env("VAULT_ADDR", vault.address())
        .env("VAULT_TOKEN", vault.tokenWith("postern," + mount));
  }

  private static boolean isServed(Postern proxy, Path roots) {
    return proxy.sandbox().curl("--fail", "--cacert", roots, api.url("/")).run().exitStatus() == 0;
  }

  private static void allowSigning() {
    vault.run("policy", "write", "postern-ca", POLICIES.resolve("postern-ca.hcl"));
  }

  /** What curl was shown on a request that succeeded, leaf first. */
  private static List<String> servedChain() {
    String shown = postern.sandbox().curl("--fail", "-w", "%{certs}", api.url("/")).output();
    return PEM.matcher(shown).results().map(MatchResult::group).toList();
  }

  private static X509Certificate parse(String pem) throws Exception {
    var bytes = new ByteArrayInputStream(pem.getBytes(StandardCharsets.US_ASCII));
    return (X509Certificate) CertificateFactory.getInstance("X.509").generateCertificate(bytes);
  }

  private static boolean holdsAKey(Path file) {
    return unchecked(() -> Files.readString(file, StandardCharsets.ISO_8859_1))
        .contains("PRIVATE KEY");
  }

  private static int post(String path, String json) throws Exception {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(vault.address() + "/v1/" + path))
            .version(HttpClient.Version.HTTP_1_1)
            .header("X-Vault-Token", token)
            .POST(HttpRequest.BodyPublishers.ofString(json.replace('\'', '"')))
            .build();
    return HttpClient.newHttpClient()
        .send(request, HttpResponse.BodyHandlers.discarding())
        .statusCode();
  }
}
