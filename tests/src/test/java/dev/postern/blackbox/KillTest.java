package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Audit;
import dev.postern.kit.Lab;
import dev.postern.kit.Load;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Protocol;
import dev.postern.kit.Reply;
import dev.postern.kit.Running;
import dev.postern.kit.Setup;
import dev.postern.kit.Site;
import dev.postern.kit.Tunnel;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Promise 7: however the process dies, what left has a record after the next start. */
class KillTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_2);
  static final Origin plain = lab.plainOrigin("plain.test");
  static final Site raw = lab.site("raw.test", plain.port());
  static final String POLICY =
      """
      credentials: {key: {fromEnv: KEY, inject: bearer}}
      allow:
        - {name: api, %s, methods: [GET, POST], credential: key}
        - {name: raw, %s, tunnel: true}
      """
          .formatted(api.rule(), raw.rule());

  final Setup setup = lab.postern(POLICY).env("KEY", "kill-test-token-0123456789");

  @Test
  void requestThatIsKilledBeforeItsDialEndsInTheLogToo() throws Exception {
    try (var silent = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
      Setup setup =
          lab.postern("allow: ['slow.example:80']")
              .limit("dnsTimeout", "30s")
              .config("upstream", "{dnsServers: ['127.0.0.1:" + silent.getLocalPort() + "']}");
      Postern killed = setup.start();
      killed.sandbox().wire().send("GET http://slow.example/x HTTP/1.1\nHost: slow.example\n\n");
      eventually().until(() -> !killed.audit().events("start").isEmpty());
      killed.running().process().destroyForcibly().waitFor();

      assertThat(setup.start().audit().request("/x").path("interrupted").asBoolean()).isTrue();
    }
  }

  @Test
  void twentyKillsUnderLoadLeaveOneRecordForEachRequestThatTheOriginSaw() throws Exception {
    api.on("/load/slow/", (request, exchange) -> exchange.rest());
    setup.config("audit", "{file: audit.jsonl, rotateSize: 64KiB}");
    Random random = new Random(7);
    AtomicInteger numbers = new AtomicInteger();
    Postern proxy = setup.start();
    for (int kill = 1; kill <= 20; kill++) {
      try (Load load = new Load()) {
        for (Protocol protocol : List.of(HTTP_1, HTTP_2, HTTP_2)) {
          Tunnel tunnel = proxy.sandbox().tunnel(api, protocol);
          load.repeat(
              protocol.name(),
              1,
              () -> {
                int n = numbers.incrementAndGet();
                if (protocol == HTTP_2 && n % 8 == 0) {
                  tunnel.send("POST", "/load/slow/" + n);
                } else {
                  tunnel.send("POST", "/load/" + n).reply();
                }
              });
        }
        load.awaitRounds(2);
        Thread.sleep(random.nextInt(300));
        proxy.running().close();
      }
      proxy = setup.start();

      Audit audit = proxy.audit();
      int starts = kill;
      eventually().ignoreExceptions().until(() -> recoveries(audit) == starts);
      List<String> paths =
          audit.events("request").stream()
              .flatMap(r -> r.findValuesAsText("path").stream())
              .toList();
      assertThat(paths).as("after kill %d", kill).doesNotHaveDuplicates();
      List<String> unrecorded = new ArrayList<>(api.targets());
      unrecorded.removeAll(new HashSet<>(paths));
      assertThat(unrecorded).as("after kill %d", kill).noneMatch(p -> p.startsWith("/load/"));
    }
    proxy.stop();

    // No start changes an earlier line, so this covers the chain as it was after each one.
    JsonNode verified = proxy.verify(proxy.audit().files());
    assertThat(verified.path("verdict").asText()).as("%s", verified).isEqualTo("sound");
    assertThat(verified.path("chains")).hasSize(1);
    assertThat(proxy.audit().events("recovered")).noneMatch(record -> record.has("lost_records"));
  }

  @Test
  void nextStartRecordsOpenRequestsTunnelsAndTheLastRefusalEvenOnStdout() throws Exception {
    Path first = lab.file("first.jsonl", "");
    Path second = lab.file("second.jsonl", "");
    Postern killed = setup.config("audit", "{file: '-'}").startWithStdoutTo(first);
    var post = api.holds("/orders");
    var spliced = plain.holds("/inside");
    killed.sandbox().tunnel(api, HTTP_1).send("POST", "/orders");
    killed.sandbox().connected(raw).send("GET /inside HTTP/1.1\nHost: raw.test\n\n");
    post.join();
    spliced.join();
    Reply refusal = killed.sandbox().request("DELETE", api, "/everything");
    killed.running().close();
    assertThat(killed.verify(List.of(first)).path("problems")).isEmpty();

    assertThat(setup.startWithStdoutTo(second).stop()).isZero();

    List<JsonNode> records =
        (Files.readString(first) + Files.readString(second))
            .lines()
            .map(Audit::parse)
            .filter(record -> record.path("event").asText().equals("request"))
            .toList();
    assertHas(
        records,
        """
        {"policy":"test","decision":"allow","rule":"api","method":"POST","host":"api.test",
         "path":"/orders","credential":"key","complete":false,"interrupted":true}""");
    assertHas(records, "{\"rule\":\"raw\",\"tunnel\":true,\"interrupted\":true}");
    assertHas(
        records, "{\"id\":\"%s\",\"status\":403}".formatted(refusal.header("Postern-Request-Id")));
    assertThat(records).allMatch(record -> record.has("id") && record.has("client"));
  }

  @Test
  void recordThatCannotBeRecoveredShowsInVerify() throws Exception {
    Postern killed = setup.start();
    var held = api.holds("/damaged");
    killed.sandbox().tunnel(api, HTTP_1).send("POST", "/damaged");
    held.join();
    killed.running().close();
    Path journal = killed.file("state/audit.journal");
    String before = Files.readString(journal, ISO_8859_1);
    Files.writeString(journal, before.replace("interrupted", "by a power "), ISO_8859_1);

    Postern next = setup.start();
    next.stop();

    assertHas(next.audit().events("recovered"), "{\"lost_records\":1}");
    assertThat(next.verify(next.audit().files()).path("verdict").asText()).isNotEqualTo("sound");
  }

  @Test
  void killedExecIsRecordedByTheNextOneWhateverLogThatUses() throws Exception {
    Path log = lab.folder().resolve("job.jsonl");
    var held = api.holds("/job");
    Running killed =
        setup
            .command("exec", "--no-isolation", "--audit", log)
            .with("--", "curl", "-sS", api.url("/job"))
            .start();
    held.join();
    killed.process().destroyForcibly().onExit().join();

    setup.command("exec", "--no-isolation").with("--", "true").output();

    assertHas(
        Files.readAllLines(log).stream().map(Audit::parse).toList(),
        "{\"event\":\"request\",\"path\":\"/job\",\"interrupted\":true}");
  }

  private static long recoveries(Audit audit) {
    return audit.events("checkpoint").stream()
        .filter(record -> record.path("cause").asText().equals("recovery"))
        .count();
  }

  private static void assertHas(List<JsonNode> records, String fields) {
    assertThat(records)
        .as("one record with %s", fields)
        .filteredOn(record -> record.properties().containsAll(Audit.parse(fields).properties()))
        .hasSize(1);
  }
}
