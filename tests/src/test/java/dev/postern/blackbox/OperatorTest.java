package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Exchange;
import dev.postern.kit.GitServer;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Setup;
import dev.postern.kit.TestCa;
import dev.postern.kit.Tunnel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The admin port, the drain, and the commands around {@code run}. */
class OperatorTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final String POLICY = "allow: [{%s, methods: [GET]}]".formatted(api.rule());
  static final Setup setup = lab.postern(POLICY);
  static final Postern postern = setup.start();

  @Test
  void adminPortReportsHealthAndCountsAndIsNoProxy() {
    postern.sandbox().request("DELETE", api, "/");

    assertThat(postern.admin("GET", "/healthz").status()).isEqualTo(200);
    assertThat(postern.admin("GET", "/readyz").status()).isEqualTo(200);
    assertThat(postern.admin("GET", api.url("/")).status()).isBetween(400, 499);
    assertThat(postern.admin("DELETE", "/metrics").status()).isBetween(400, 499);
    eventually()
        .untilAsserted(
            () ->
                assertThat(postern.admin("GET", "/metrics").body())
                    .contains(
                        "postern_requests_total{decision=\"deny\",reason=\"method_not_allowed\"} 1",
                        "postern_connections",
                        "postern_policy_loads_total"));
  }

  @Test
  void envAloneIsEnoughForCurlAndGit() {
    Path served = lab.folder();
    lab.command("git", "init", "--bare", served.resolve("app.git")).output();
    api.on("/app.git", new GitServer(lab, served));

    String exports = setup.config("listen", "127.0.0.1:" + postern.port()).command("env").output();

    assertThat(exports)
        .contains(
            "HTTPS_PROXY=",
            "https_proxy=",
            "127.0.0.1:" + postern.port(),
            "SSL_CERT_FILE=",
            "REQUESTS_CA_BUNDLE=",
            "NODE_EXTRA_CA_CERTS=");
    assertThat(
            lab.command(
                    "sh",
                    "-ec",
                    exports
                        + "\ncurl -sS "
                        + api.url("/")
                        + "\ngit -c protocol.version=0 ls-remote "
                        + api.url("/app.git"))
                .output())
        .isEqualTo("ok");
  }

  @Test
  void privateKeysAreForTheOwnerOnly() throws IOException {
    assertThat(postern.file("state/bundle.crt"))
        .content()
        .contains(Files.readString(postern.file("state/ca.crt")).strip());
    assertThat(postern.file("state/audit.pub")).isNotEmptyFile();
    try (Stream<Path> files = Files.list(postern.file("state"))) {
      assertThat(
              files.filter(
                  file ->
                      Files.isRegularFile(file)
                          && unchecked(() -> Files.readString(file, ISO_8859_1))
                              .contains("PRIVATE KEY")))
          .hasSizeGreaterThanOrEqualTo(2)
          .allSatisfy(
              key ->
                  assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(key)))
                      .isEqualTo("rw-------"));
    }
  }

  @Test
  void caInitMakesACaOnceAndShowDescribesIt() throws IOException {
    Path state = lab.folder();
    lab.jar("ca", "init", "--state-dir", state).output();
    String made = Files.readString(state.resolve("ca.crt"));

    lab.jar("ca", "init", "--state-dir", state).run();

    assertThat(state.resolve("ca.crt")).hasContent(made);
    String fingerprint =
        lab.command(
                "openssl",
                "x509",
                "-noout",
                "-fingerprint",
                "-sha256",
                "-in",
                state.resolve("ca.crt"))
            .output()
            .replaceAll(".*=|:|\n", "");
    assertThat(lab.jar("ca", "show", "--state-dir", state).output().replace(":", ""))
        .containsIgnoringCase(fingerprint)
        .doesNotContain("PRIVATE KEY");
  }

  @Test
  void strictOpensslAcceptsLeavesOfOurCaAndOfTheOperators() {
    TestCa.Identity own = new TestCa(lab.folder()).root();
    Path certificate = lab.file("own.crt", own.certificatePem());
    Postern supplied =
        lab.postern(POLICY)
            .config(
                "ca",
                "{cert: '%s', key: '%s'}".formatted(certificate, lab.file("own.key", own.keyPem())))
            .start();

    assertThat(handshake(postern, postern.sandbox().caFile())).contains("Verification: OK");
    assertThat(handshake(supplied, certificate)).contains("Verification: OK");
  }

  @Test
  void sigtermLetsOpenRequestsFinish() {
    Postern draining = lab.postern(POLICY).start();
    Tunnel idle = draining.sandbox().tunnel(api, HTTP_1);
    idle.get("/");
    var first = api.holds("/first");
    var second = api.holds("/second");
    List<Exchange> open =
        List.of(
            draining.sandbox().tunnel(api, HTTP_1).send("GET", "/first"),
            draining.sandbox().tunnel(api, HTTP_2).send("GET", "/second"));
    List<Exchange> atOrigin = List.of(first.join(), second.join());

    draining.running().terminate();

    eventually().until(() -> !idle.isOpen());
    assertThat(draining.admin("GET", "/readyz").status()).isEqualTo(503);
    atOrigin.forEach(exchange -> exchange.respond(200).write("finished").end());
    assertThat(open)
        .allSatisfy(exchange -> assertThat(exchange.reply().body()).isEqualTo("finished"));
    assertThat(draining.running().exitStatus()).isZero();
    assertThat(draining.audit().request("/second").path("complete").asBoolean()).isTrue();
  }

  @Test
  void drainThatRunsOutOfTimeStillRecordsItsRequests() {
    Postern draining = lab.postern(POLICY).limit("drainTimeout", "1s").start();
    var held = api.holds("/endless");
    draining.sandbox().tunnel(api, HTTP_2).send("GET", "/endless");
    held.join();

    draining.running().terminate();
    draining.running().exitStatus();

    assertThat(draining.audit().events("request"))
        .singleElement()
        .satisfies(record -> assertThat(record.path("path").asText()).isEqualTo("/endless"));
  }

  private static String handshake(Postern proxy, Path root) {
    return lab.command(
            "openssl",
            "s_client",
            "-proxy",
            "127.0.0.1:" + proxy.port(),
            "-connect",
            api.authority(),
            "-servername",
            api.host(),
            "-CAfile",
            root,
            "-x509_strict",
            "-verify_hostname",
            api.host(),
            "-verify_return_error")
        .run()
        .stdout();
  }

  @Test
  void onlyANodeProxyAnswersTheReadinessCheck() {
    Reply reply = postern.sandbox().wire().send("GET /postern/ready HTTP/1.1\nHost: a\n\n").reply();

    assertThat(postern.audit().request(reply).path("reason").asText()).isEqualTo("bad_request");
  }
}
