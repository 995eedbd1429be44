package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Running;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.SmallDisk;
import dev.postern.kit.Tunnel;
import dev.postern.kit.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Promise 7: one client cannot use up the log, and a full disk loses no record. */
class AuditVolumeTest {
  @RegisterExtension static final Lab lab = new Lab();

  static final Origin plain = lab.plainOrigin("plain.test");
  static final Origin api = lab.origin("api.test", HTTP_2);
  static final String POLICY = "allow: [{%s, methods: [GET]}]".formatted(api.rule());
  static final String DOWN = "503 audit_unavailable";

  /** 4 KB on the wire, and 24 KB in JSON. */
  static final String LONG_PATH =
      "/" + (Character.toString(0xc3) + Character.toString(0xa9)).repeat(2000);

  final Setup setup = lab.postern(POLICY);

  @Test
  void callerWithNoPasswordUsesUpNoRoomOfAClientAtItsAddress() throws Exception {
    String hash =
        HexFormat.of()
            .formatHex(MessageDigest.getInstance("SHA-256").digest("right".getBytes(UTF_8)));
    Setup setup =
        lab.postern("allow: {%s}", plain.rule())
            .config("clients", "[{name: good, policy: test, tokenSha256: '" + hash + "'}]");
    Postern postern = new SmallDisk(lab, "2m").start(setup);
    Sandbox stranger = postern.sandbox().withPassword("wrong");

    for (int i = 0; i < 1500; i++) {
      stranger.get(plain, "/");
    }

    assertThat(postern.sandbox().withPassword("right").get(plain, "/").outcome()).isEqualTo("200");
  }

  @Test
  void floodOfLongPathsOnASmallDiskHurtsOnlyItsSender() {
    SmallDisk disk = new SmallDisk(lab, "3m");
    Postern postern = disk.start(setup);
    long room = disk.freeBytes();
    Wire flood = postern.sandbox().from("127.0.0.2").tlsWire(api);

    int recorded = 0;
    while (recorded < 2000 && !send(flood, recorded < 40 ? "DELETE" : "GET").equals(DOWN)) {
      recorded++;
    }
    for (int i = 0; i < 4; i++) {
      assertThat(send(flood, "GET")).isEqualTo(DOWN);
    }

    Tunnel neighbour = postern.sandbox().tunnel(api, HTTP_1);
    for (int i = 0; i < 50; i++) {
      assertThat(neighbour.get("/neighbour").outcome()).isEqualTo("200");
    }
    assertThat(postern.admin("GET", "/readyz").status()).isEqualTo(200);
    assertThat(disk.freeBytes()).isGreaterThan(room / 2);
    assertThat(postern.stop()).isZero();
    List<JsonNode> records = postern.audit().events("request");
    assertThat(records).hasSize(recorded + 50);
    assertThat(records.get(0).path("path").asText()).isEqualTo(LONG_PATH);
    assertThat(records)
        .filteredOn(record -> record.path("truncated").asBoolean())
        .hasSizeGreaterThan(recorded / 2)
        .allMatch(record -> record.path("path").asText().matches("/.{42} \\[cut]"));
    List<JsonNode> counts = postern.audit().events("outage");
    assertThat(counts).allMatch(count -> count.at("/client/address").asText().equals("127.0.0.2"));
    assertThat(counts.stream().mapToInt(count -> count.path("refused").asInt()).sum()).isEqualTo(5);
  }

  @Test
  void clientOverItsByteRateWaitsWhileOthersGoOn() {
    Postern postern =
        setup.config("audit", "{file: audit.jsonl, maxBytesPerSecondPerClient: 1KiB}").start();
    Tunnel heavy = postern.sandbox().from("127.0.0.2").tunnel(api, HTTP_2);
    Tunnel neighbour = postern.sandbox().tunnel(api, HTTP_2);
    IntStream.range(0, 2).forEach(i -> heavy.get("/" + "a".repeat(3300)));

    Exchange slowed = heavy.send("GET", "/slowed");
    IntStream.range(0, 5).forEach(i -> neighbour.get("/overtakes/" + i));

    assertThat(slowed.reply().outcome()).isEqualTo("200");
    assertThat(api.targets()).containsSubsequence("/overtakes/4", "/slowed");
  }

  @Test
  void sigtermOnAFullDiskLosesNoRecord() {
    SmallDisk disk = new SmallDisk(lab, "3m");
    Postern postern = disk.start(setup);
    List<String> open = IntStream.range(10, 50).mapToObj(n -> "/open/" + n).toList();
    List<CompletableFuture<Exchange>> held = open.stream().map(api::holds).toList();
    Tunnel tunnel = postern.sandbox().tunnel(api, HTTP_2);
    open.forEach(path -> tunnel.send("GET", path));
    held.forEach(CompletableFuture::join);

    disk.fill();
    eventually().until(() -> tunnel.get("/" + "a".repeat(2000)).outcome().equals(DOWN));

    assertThat(postern.stop()).isZero();
    assertThat(postern.audit().events("request"))
        .extracting(record -> record.path("path").asText())
        .containsAll(open);
    assertThat(postern.audit().events("outage")).isNotEmpty();
    Path copy = lab.file("audit.jsonl", String.join("\n", postern.audit().lines()) + "\n");
    assertThat(postern.verify(List.of(copy)).path("verdict").asText()).isEqualTo("sound");
  }

  @Test
  void stopThatCannotWriteTheLogFailsAndTheNextStartWritesTheRest() throws Exception {
    Postern postern = setup.start();
    Tunnel tunnel = postern.sandbox().tunnel(api, HTTP_2);
    tunnel.get("/" + "a".repeat(2000)); // Stderr is a file too, and must stay below the limit.
    postern.audit().request("/" + "a".repeat(2000));
    forbidGrowth(postern.running(), postern.file("audit.jsonl"));
    Reply last = tunnel.get("/last");
    eventually().until(() -> tunnel.get("/").outcome().equals(DOWN));

    assertThat(postern.stop()).isEqualTo(1);
    assertThat(postern.running().stderr()).contains("The audit log is incomplete");

    assertThat(setup.start().stop()).isZero();
    assertThat(postern.audit().request("/last").path("status").asInt()).isEqualTo(last.status());
    assertThat(postern.audit().events("outage")).hasSize(1);
    assertThat(postern.verify(postern.audit().files()).path("verdict").asText()).isEqualTo("sound");
  }

  @Test
  void execThatCannotWriteItsLogFailsThoughItsCommandSucceeded() {
    Running exec =
        setup.command("exec", "--no-isolation", "--audit", "/dev/full").with("--", "true").run();

    assertThat(exec.exitStatus()).isEqualTo(125);
    assertThat(exec.stderr()).contains("The audit log is incomplete");
  }

  private static String send(Wire wire, String method) {
    String head = method + " " + LONG_PATH + " HTTP/1.1\r\nHost: " + api.authority() + "\r\n\r\n";
    return wire.sendExactly(head).reply().outcome();
  }

  private static void forbidGrowth(Running proxy, Path log) throws Exception {
    lab.command("prlimit", "--pid", proxy.process().pid(), "--fsize=" + Files.size(log) + ":")
        .output();
  }

  @Test
  void floodDeletesNoYoungRecordAndOnlyItsSenderIsRefused() throws IOException {
    Origin origin = lab.origin("kept.test", HTTP_1);
    Postern postern =
        lab.postern("allow: [{%s}]", origin.rule())
            .config("audit", "{file: audit.jsonl, rotateSize: 1MiB, keep: 2, keepFor: 1h}")
            .start();
    Sandbox quiet = postern.sandbox().from("127.0.0.2");
    quiet.get(origin, "/evidence");
    Tunnel flood = postern.sandbox().tunnel(origin, HTTP_1);
    String path = "/" + "x".repeat(400);

    long served =
        IntStream.range(0, 60_000).takeWhile(n -> flood.get(path).status() == 200).count();

    assertThat(served).isLessThan(60_000);
    assertThat(quiet.get(origin, "/later").outcome()).isEqualTo("200");
    assertThat(Files.readString(postern.file("audit.jsonl.000001"))).contains("/evidence");
    for (Path file : postern.audit().files()) {
      Files.setLastModifiedTime(file, FileTime.from(Instant.now().minus(Duration.ofHours(2))));
    }
    eventually().until(() -> postern.sandbox().get(origin, "/again").status() == 200);
    assertThat(postern.audit().files()).hasSize(3);
  }
}
