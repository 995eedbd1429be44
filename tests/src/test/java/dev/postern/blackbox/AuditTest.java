package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Audit;
import dev.postern.kit.Command;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Running;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.Site;
import dev.postern.kit.TestCa;
import dev.postern.kit.Tunnel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import jdk.jfr.consumer.RecordingFile;
import org.bouncycastle.cert.X509CertificateHolder;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509CertificateHolder;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Promise 7: one record for every request. */
class AuditTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_2);
  static final String POLICY =
      "allow: [{name: api, %s, methods: [GET, POST]}]".formatted(api.rule());
  static final Postern postern = lab.postern(POLICY).start();
  static final Sandbox sandbox = postern.sandbox();

  @Test
  void recordSaysWhoDidWhatAndHoldsNoValues() {
    sandbox
        .tunnel(api, HTTP_1)
        .begin("POST", "/full?q=private-query", "X-Note: private-header")
        .write("private-body")
        .end()
        .reply();

    JsonNode record = postern.audit().request("/full");
    Audit.parse(
            """
        {"v":1,"policy":"test","decision":"allow","rule":"api","method":"POST","scheme":"https",
         "host":"api.test","port":%d,"status":200,"bytes_up":12,"bytes_down":2,"complete":true}
        """
                .formatted(api.port()))
        .properties()
        .forEach(
            field ->
                assertThat(record.get(field.getKey()))
                    .as(field.getKey())
                    .isEqualTo(field.getValue()));
    assertThat(record.at("/client/address").asText()).isEqualTo("127.0.0.1");
    assertThat(record.toString()).doesNotContain("private-");
  }

  static Stream<Arguments> malformed() {
    String post = "POST / HTTP/1.1\nHost: " + api.authority() + "\n";
    return Stream.of(
        Arguments.of("no request line", 400, "nonsense\n\n"),
        Arguments.of("no host", 400, "GET / HTTP/1.1\n\n"),
        Arguments.of("two lengths", 400, post + "Content-Length: 1\nContent-Length: 2\n\nab"),
        Arguments.of(
            "length and chunks",
            400,
            post + "Content-Length: 5\nTransfer-Encoding: chunked\n\n0\n\n"),
        Arguments.of("space before a colon", 400, post + "Content-Length : 0\n\n"),
        Arguments.of(
            "long target",
            414,
            "GET /" + "a".repeat(20_000) + " HTTP/1.1\nHost: " + api.authority() + "\n\n"),
        Arguments.of("long header", 431, post + "X-Big: " + "a".repeat(70_000) + "\n\n"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("malformed")
  void malformedRequestIsRecorded(String name, int status, String request) {
    Reply reply = sandbox.tlsWire(api).send(request).reply();

    assertThat(reply.outcome()).as(name).isEqualTo(status + " bad_request");
    assertThat(postern.audit().request(reply).path("status").asInt()).isEqualTo(status);
  }

  @Test
  void malformedConnectIsRecorded() {
    Reply reply = sandbox.wire().send(sandbox.head("CONNECT", "api.test", api)).reply();

    assertThat(postern.audit().request(reply).path("reason").asText()).isEqualTo("bad_request");
  }

  @Test
  void secretInAPathIsHashedWhileOtherTextStays() throws Exception {
    String hook = "Zk3" + "q7Xw".repeat(5) + "9";
    String token = "ghp_" + "a1B2".repeat(9);

    sandbox.request("POST", api, "/services/T0001/B0002/" + hook);
    Reply denied = sandbox.request("DELETE", api, "/keys/" + token + "/sk-learn-tutorial.json");

    assertThat(postern.audit().request(denied).path("path").asText())
        .matches("/keys/\\{secret:[0-9a-f]{12}}/sk-learn-tutorial.json");
    assertThat(api.targets()).contains("/services/T0001/B0002/" + hook);
    assertThat(String.join("\n", postern.audit().lines()))
        .contains("/services/T0001/B0002/{secret:")
        .doesNotContain(hook, token);
    assertThat(Files.readString(postern.file("state/audit.journal"), ISO_8859_1))
        .doesNotContain(hook, token);
  }

  @Test
  void clientThatDoesNotTrustTheCaIsRecordedAsSuch() {
    Sandbox wary = sandbox.from("127.0.0.7");

    for (String version : List.of("1.2", "1.3")) {
      Object otherCa = lab.ca().certificateFile();
      Command curl = wary.curl("--interface", "127.0.0.7", "--cacert", otherCa, api.url("/"));
      assertThat(curl.with("--tls-max", version).run().exitStatus()).isEqualTo(60);
    }
    wary.connected(api).sendExactly("\u0016\u0003\u0001\0\u0004junk").untilClosed();

    assertThat(eventually().until(() -> reasonsOf(postern, "127.0.0.7"), all -> all.size() == 3))
        .containsExactlyInAnyOrder("ca_not_trusted", "ca_not_trusted", "bad_request");
  }

  @Test
  void handshakeThatFailsBecauseTheCaHasExpiredSaysSo() throws Exception {
    TestCa.Identity ca = lab.ca().root();
    Path cert = lab.file("ca.crt", "");
    Path key = lab.file("ca.key", ca.keyPem());
    Setup setup = lab.postern(POLICY).config("ca", "{cert: '%s', key: '%s'}".formatted(cert, key));
    Postern expired = null;
    for (int seconds = 3; expired == null; seconds *= 2) {
      Files.writeString(cert, endingIn(Duration.ofSeconds(seconds), ca).certificatePem());
      try {
        expired = setup.start();
      } catch (AssertionError tooSlow) {
        assertThat(tooSlow).hasMessageContaining("expired");
      }
    }
    Postern proxy = expired;
    eventually().until(() -> proxy.admin("GET", "/readyz").status() == 503);

    assertThat(proxy.sandbox().curl(api.url("/")).run().exitStatus()).isNotZero();

    assertThat(eventually().until(() -> reasonsOf(proxy, "127.0.0.1"), all -> !all.isEmpty()))
        .containsExactly("ca_expired");
  }

  @Test
  void publishedKeyIsNeverLost() throws Exception {
    Setup setup = lab.postern(POLICY);
    Postern first = setup.start();
    first.stop();
    Path key = first.file("state/audit.key");
    String published = Files.readString(first.file("state/audit.pub"));

    Files.delete(key);
    assertRefusesToStart(setup, "audit.pub: its key, audit.key, is missing");
    Files.copy(postern.file("state/audit.key"), key);
    assertRefusesToStart(setup, "audit.pub: audit.key is not its key");
    assertThat(first.file("state/audit.pub")).hasContent(published);

    setup.config("audit", "{file: audit.jsonl, signingKey: state/audit.key}").start().stop();
    assertThat(first.verify(first.audit().files()).path("verdict").asText()).isEqualTo("sound");
  }

  @Test
  void checkpointSyncsTheLogAndThenTheBookmark() throws Exception {
    Postern proxy = lab.postern(POLICY).start();
    Path recording = lab.folder().resolve("syncs.jfr");
    proxy.jcmd(
        "JFR.start",
        "name=syncs",
        "settings=none",
        "+jdk.FileForce#enabled=true",
        "+jdk.FileForce#threshold=0ms");
    String before = Files.readString(proxy.file("state/audit.place"));

    // A log that is moved away gets its next checkpoint at once.
    Files.move(proxy.file("audit.jsonl"), proxy.file("moved"));
    eventually().until(() -> !Files.readString(proxy.file("state/audit.place")).equals(before));

    proxy.jcmd("JFR.dump", "name=syncs", "filename=" + recording);
    assertThat(RecordingFile.readAllEvents(recording))
        .map(event -> event.getString("path").replaceAll(".*/\\.?|\\d+\\.tmp", ""))
        .containsSubsequence("audit.jsonl", "audit.place");
  }

  @Test
  void longRequestIsAnnouncedAndRecordedWhenItsClientLeaves() {
    var held = api.holds("/long");
    Tunnel tunnel = sandbox.tunnel(api, HTTP_1);
    tunnel.send("GET", "/long");
    held.join();

    eventually().until(() -> postern.audit().events("start").toString().contains("/long"));
    tunnel.close();

    assertThat(postern.audit().request("/long").path("complete").asText()).isEqualTo("false");
  }

  @Test
  void burstThenSigtermLosesNoRecordAndTheChainSurvivesRotationAndRestart() throws Exception {
    Setup setup = lab.postern(POLICY).config("audit", "{file: audit.jsonl, rotateSize: 128KiB}");
    Postern first = setup.start();
    Tunnel tunnel = first.sandbox().tunnel(api, HTTP_2);
    List<String> paths = IntStream.range(0, 1000).mapToObj(n -> "/burst/" + n).toList();
    for (int from = 0; from < paths.size(); from += 100) {
      paths.subList(from, from + 100).stream()
          .map(path -> tunnel.send(path.endsWith("0") ? "GET" : "DELETE", path))
          .toList()
          .forEach(Exchange::reply);
    }
    first.stop();
    assertThat(first.audit().events("request"))
        .extracting(record -> record.path("path").asText())
        .containsExactlyInAnyOrderElementsOf(paths);

    setup.start().stop();

    List<String> lines = first.audit().lines();
    assertThat(first.audit().files()).hasSizeGreaterThan(1);
    assertThat(first.audit().events("policy")).hasSize(2);
    assertThat(Audit.parse(lines.get(lines.size() - 1)).path("event").asText())
        .isEqualTo("checkpoint");
    for (int i = 1; i < lines.size(); i++) {
      byte[] hash = MessageDigest.getInstance("SHA-256").digest(lines.get(i - 1).getBytes(UTF_8));
      assertThat(Audit.parse(lines.get(i)).path("prev").asText())
          .isEqualTo(HexFormat.of().formatHex(hash));
    }
  }

  @Test
  void requestsAreRefusedWhileTheLogCannotBeWritten() {
    Path pipe = lab.folder().resolve("pipe");
    lab.command("mkfifo", pipe).output();
    Running collector = lab.command("cat", pipe).start();
    Site raw = lab.site("raw.test", api.port());
    String policy = "allow: [{%s}, {%s, tunnel: true}]".formatted(api.rule(), raw.rule());
    Postern piped = lab.postern(policy).config("audit", "{file: '-'}").startWithStdoutTo(pipe);
    Tunnel tunnel = piped.sandbox().tunnel(api, HTTP_2);
    assertThat(tunnel.get("/").outcome()).isEqualTo("200");

    collector.close();

    eventually().until(() -> tunnel.get("/").outcome().equals("503 audit_unavailable"));
    assertThat(tunnel.get("/unrecorded").status()).isEqualTo(503);
    assertThat(api.targets()).doesNotContain("/unrecorded");
    assertThat(piped.sandbox().connected(raw).send("SSH-2.0-test\n").untilClosed()).isEmpty();
    assertThat(lab.dns().namesAsked()).noneMatch(name -> name.startsWith("raw."));
    assertThat(piped.admin("GET", "/readyz").status()).isEqualTo(503);
  }

  private static List<String> reasonsOf(Postern proxy, String address) {
    return proxy.audit().events("request").stream()
        .filter(record -> record.at("/client/address").asText().equals(address))
        .map(record -> record.path("reason").asText())
        .toList();
  }

  private static void assertRefusesToStart(Setup setup, String why) {
    Running run = setup.command("run").start();
    run.awaitOutput("postern: |listening");
    assertThat(run.stderr()).contains(why);
    assertThat(run.exitStatus()).isEqualTo(1);
  }

  private static TestCa.Identity endingIn(Duration left, TestCa.Identity ca) throws Exception {
    X509CertificateHolder old = new JcaX509CertificateHolder(ca.certificate());
    var builder =
        new X509v3CertificateBuilder(
            old.getIssuer(),
            old.getSerialNumber(),
            old.getNotBefore(),
            Date.from(Instant.now().plus(left)),
            old.getSubject(),
            old.getSubjectPublicKeyInfo());
    for (var extension : old.getExtensions().getExtensionOIDs()) {
      builder.addExtension(old.getExtension(extension));
    }
    var signed = builder.build(new JcaContentSignerBuilder("SHA256withECDSA").build(ca.key()));
    return new TestCa.Identity(ca.key(), new JcaX509CertificateConverter().getCertificate(signed));
  }
}
