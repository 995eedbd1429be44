package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Audit;
import dev.postern.kit.Collector;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Running;
import dev.postern.kit.Setup;
import dev.postern.kit.Tunnel;
import io.opentelemetry.proto.logs.v1.LogRecord;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Copies of the audit log, and a folder that overlapping proxies share. */
class AuditExportTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);

  final Collector collector = new Collector(lab);

  @Test
  void exportResumesAfterAnOutageAndARestartAndTheCopyVerifies() {
    Setup setup = exporting("file: audit.jsonl, rotateSize: 16KiB");
    Postern first = setup.start();
    first.sandbox().get(api, "/before");
    eventually().until(() -> collector.lines().toString().contains("/before"));

    collector.status = 503;
    Tunnel tunnel = first.sandbox().tunnel(api, HTTP_1);
    IntStream.range(0, 1000)
        .forEach(n -> assertThat(tunnel.get("/during/" + n).status()).isEqualTo(200));
    eventually()
        .untilAsserted(
            () ->
                assertThat(first.admin("GET", "/metrics").body())
                    .contains("postern_audit_export_failing 1")
                    .containsPattern("postern_audit_unexported_bytes [1-9]"));
    assertThat(first.stop()).isZero();
    assertThat(first.running().stderr()).containsOnlyOnce("the collector answered 503");
    collector.status = 200;
    Postern second = setup.start();
    second.sandbox().get(api, "/after");
    second.stop();

    assertThat(second.audit().files()).hasSizeGreaterThan(10);
    assertThat(collector.lines()).isEqualTo(second.audit().lines());
    Path copy = lab.file("copy.jsonl", String.join("\n", collector.lines()) + "\n");
    assertThat(second.verify(List.of(copy)).path("verdict").asText()).isEqualTo("sound");
    LogRecord record = collector.records.get(0);
    JsonNode line = Audit.parse(collector.lines().get(0));
    assertThat(record.getEventName()).isEqualTo("postern.policy");
    assertThat(record.getTimeUnixNano() / 1_000_000)
        .isEqualTo(Instant.parse(line.path("time").asText()).toEpochMilli());
    assertThat(record.getAttributes(0).getValue().getStringValue())
        .isEqualTo(line.path("chain").asText() + "-1");
    assertThat(collector.origin.lastRequest().header("Authorization"))
        .isEqualTo("Bearer collectors-own-token");
    assertThat(first.running().stderr() + collector.lines()).doesNotContain("collectors-own-token");
  }

  @Test
  void noRuleLetsASandboxWriteToTheCollector() {
    Postern postern = exporting("file: audit.jsonl").start();

    assertThat(postern.sandbox().post(collector.origin, "/forged", "x").outcome())
        .isEqualTo("403 private_address");
  }

  @Test
  void collectorWithAnUntrustedCertificateGetsNothing() {
    Postern postern = exporting("file: audit.jsonl").config("upstream", "{}").start();

    postern.running().awaitOutput("Cannot copy the audit log");

    assertThat(collector.origin.requests()).isEmpty();
  }

  @Test
  void successorRecoversAndExportsWhatAKilledProxyLeft() throws IOException {
    Path folder = lab.folder();
    Path key =
        lab.file("audit.key", lab.command("openssl", "genpkey", "-algorithm", "ed25519").output());
    String audit = "folder: '%s', signingKey: '%s', stdout: true".formatted(folder, key);
    collector.status = 503;
    Postern old = exporting(audit).start();
    Postern overlapping = exporting(audit).start();
    CompletableFuture<Exchange> held = api.holds("/open");
    overlapping.sandbox().tunnel(api, HTTP_1).send("GET", "/open");
    held.join();
    old.sandbox().get(api, "/old");
    old.stop();
    overlapping.running().close();
    collector.status = 200;

    Postern successor = exporting(audit).start();
    successor.sandbox().get(api, "/new");
    eventually().until(() -> collector.lines().toString().contains("\"interrupted\":true"));
    successor.stop();

    List<String> stored = new ArrayList<>(Files.readAllLines(folder.resolve("1/audit.jsonl")));
    assertThat(old.running().stdout() + successor.running().stdout())
        .isEqualTo(String.join("\n", stored) + "\n");
    stored.addAll(Files.readAllLines(folder.resolve("2/audit.jsonl")));
    assertThat(collector.lines()).containsExactlyInAnyOrderElementsOf(stored);
    assertThat(successor.verify(List.of(folder)).path("verdict").asText()).isEqualTo("sound");
  }

  @Test
  void execExportsAndHidesTheCollectorsToken() {
    String environment =
        exporting("file: audit.jsonl").command("exec").with("--", "env").in(lab.folder()).output();

    assertThat(environment).contains("HTTPS_PROXY").doesNotContain("collectors-own-token");
    assertThat(collector.lines()).last().asString().contains("\"cause\":\"close\"");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {file: "-", otlp: {endpoint: "http://a.test"}}   | resumes from the log's files
          {otlp: {endpoint: "a.test:4318"}}                | is not valid
          {otlp: {endpoint: "https://u:hunter2@a.test"}}   | with no login
          {file: a, folder: b}                             | two places
          {otlp: {endpoint: "http://a.test", authorizationEnv: UNSET}} | audit.otlp: cannot use
          """)
  void wrongSettingsAreRefused(String audit, String why) {
    Running run = lab.postern("").config("audit", audit).command("run").run();

    assertThat(run.exitStatus()).isEqualTo(1);
    assertThat(run.stderr()).contains(why).doesNotContain("hunter2");
  }

  private Setup exporting(String audit) {
    return lab.postern("allow: [{%s}, {%s}]", api.rule(), collector.origin.rule())
        .env("COLLECTOR", "Bearer collectors-own-token")
        .config(
            "audit",
            "{%s, otlp: {endpoint: '%s', authorizationEnv: COLLECTOR}}"
                .formatted(audit, collector.origin.url("")));
  }
}
