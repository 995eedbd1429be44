package dev.postern.engine.audit;

import static dev.postern.engine.audit.Logs.request;
import static dev.postern.engine.audit.Logs.values;
import static dev.postern.engine.audit.Logs.verify;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Reason;
import dev.postern.engine.state.Pem;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AuditLogTest {
  @TempDir Path state;
  @TempDir Path logs;
  private Path file;

  @BeforeEach
  void name() {
    file = logs.resolve("audit.jsonl");
  }

  @Test
  void aRecordHoldsWhatWasKnownAtTheCallButNoQuery() throws Exception {
    try (AuditLog log = open(0, 0)) {
      RequestRecord record = request("r1");
      record.client(Client.named("ci", record.source(), null));
      record.target(Scheme.HTTPS, Authority.parse("api.test", 443));
      record.path("/a?token=hunter2");
      log.start(record, false);
      record.decision(Verdict.DENY, Reason.PATH_NOT_ALLOWED);
      record.status(403);
      record.addBytesDown(7);
      record.finish(12, true);
      log.request(record);
    }
    List<JsonNode> records = verify(state, file);
    assertThat(values(records, "event")).containsExactly("start", "request", "checkpoint");
    assertThat(records.get(0).has("decision")).isFalse();
    assertThat(values(records, "time")).allMatch(t -> t.matches("[0-9-]{10}T[0-9:]{8}\\.\\d{3}Z"));
    assertThat(records.get(1).toString())
        .contains("\"name\":\"ci\"", "\"decision\":\"deny\",\"reason\":\"path_not_allowed\"")
        .contains("\"host\":\"api.test\",\"port\":443,\"path\":\"/a\",\"status\":403")
        .contains("\"bytes_down\":7,\"duration_ms\":12,\"complete\":true");
  }

  @Test
  void hostileTextStaysInsideItsField() throws Exception {
    String hostile = "/\"}\n{\\\r\0" + (char) 0x2028 + Character.toString(0x1f600);
    try (AuditLog log = open(0, 0)) {
      for (String path : List.of(hostile, "/" + (char) 0xd800, "\n".repeat(100_000))) {
        RequestRecord record = request("r");
        record.path(path);
        log.request(record);
      }
    }
    List<JsonNode> records = verify(state, file);
    assertThat(values(records, "path"))
        .containsExactly(hostile, "/" + (char) 0xfffd, "\n".repeat(4096));
    assertThat(values(records, "truncated")).containsExactly("true");
  }

  @Test
  void oneChainRunsThroughThreadsRotationsAndRestarts() throws Exception {
    for (int run = 0; run < 2; run++) {
      String prefix = run + "-";
      try (AuditLog log = open(100_000, 0)) {
        IntStream.range(0, 2000).parallel().forEach(i -> log.request(request(prefix + i)));
      }
    }
    List<Path> files = new ArrayList<>(files());
    files.add(files.remove(0));
    List<JsonNode> records = verify(state, files.toArray(Path[]::new));
    assertThat(Set.copyOf(values(records, "id"))).hasSize(4000);
    assertThat(Set.copyOf(values(records, "chain"))).hasSize(1);
    assertThat(files).hasSizeGreaterThan(5);
    for (Path each : files) {
      assertThat(Files.size(each)).isLessThan(101_000);
      assertThat(Files.readString(each)).endsWith("==\"}\n");
    }
  }

  @Test
  void onlyTheNewestRotatedFilesAreKept() throws Exception {
    try (AuditLog log = open(1, 2)) {
      IntStream.range(0, 5).forEach(i -> log.request(request("r" + i)));
    }
    assertThat(files())
        .map(f -> f.getFileName().toString())
        .containsExactly("audit.jsonl", "audit.jsonl.000004", "audit.jsonl.000005");
  }

  @Test
  void newRecordsAreSignedWithoutWaitingForTheEnd() throws Exception {
    AuditSettings settings = new AuditSettings(file, 0, 0, null);
    var intervals = new AuditLog.Intervals(Duration.ofMillis(1), Duration.ofSeconds(30));
    try (AuditLog log =
        AuditLog.open(settings, state, state, () -> Sink.open(settings), intervals)) {
      log.policyLoaded("p", "abc");
      await().until(() -> Files.readString(file).contains("periodic"));
    }
    assertThat(values(verify(state, file), "cause")).containsExactly("periodic", "close");
  }

  @Test
  void aTornLineIsKeptAndVouchedFor() throws Exception {
    crashAfter("before");
    Files.writeString(file, "{\"v\":1,\"cha\n{\"v\":1,\"chain\":\"ab", APPEND);
    run("after");

    List<JsonNode> records = verify(state, file);
    assertThat(values(records, "event"))
        .containsExactly("request", "recovered", "checkpoint", "request", "checkpoint");
    assertThat(Set.copyOf(values(records, "chain"))).hasSize(1);
    assertThat(values(records, "torn_bytes")).hasSize(1);
  }

  @Test
  void aRecordThatLacksOnlyItsLineBreakCounts() throws Exception {
    crashAfter("before");
    Files.writeString(file, Files.readString(file).strip());
    run("after");
    assertThat(values(verify(state, file), "seq")).containsExactly("1", "2", "3", "4", "5");
  }

  @Test
  void aCrashAndALostFileStartANewChain() throws Exception {
    crashAfter("before");
    String chain = values(verify(state, file), "chain").get(0);
    Files.delete(file);
    run("after");

    List<JsonNode> records = verify(state, file);
    assertThat(values(records, "lost_chain")).containsExactly(chain);
    assertThat(values(records, "chain")).doesNotContain(chain);
  }

  @Test
  void recordsRemovedBetweenRunsLeaveAGap() throws Exception {
    run("first");
    String early = Files.readString(file);
    run("embarrassing");
    Files.writeString(file, early);
    run("third");
    assertThatThrownBy(() -> verify(state, file)).hasMessageContaining("[seq]");
  }

  @Test
  void aFileThatIsMovedAwayIsMadeAgain() throws Exception {
    Path moved = logs.resolve("moved");
    try (AuditLog log = open(0, 0)) {
      log.request(request("old"));
      await().until(() -> Files.size(file) > 0);
      Files.move(file, moved);
      await().until(() -> Files.exists(file));
      log.request(request("new"));
    }
    assertThat(values(verify(state, moved, file), "id")).containsExactly("old", "new");
    assertThat(file).content().contains("\"reopened\"", "\"new\"");
  }

  @Test
  void aSharedKeySignsAndMustBeEd25519() throws Exception {
    KeyPair pair = KeyPairGenerator.getInstance("Ed25519").generateKeyPair();
    Path key =
        Files.writeString(
            logs.resolve("key"), Pem.encode("PRIVATE KEY", pair.getPrivate().getEncoded()));
    AuditSettings settings = new AuditSettings(file, 0, 0, key);
    AuditLog.open(settings, state).close();
    assertThat(state.resolve("audit.pub"))
        .hasContent(Pem.encode("PUBLIC KEY", pair.getPublic().getEncoded()));
    assertThat(verify(state, file)).hasSize(1);

    byte[] other = KeyPairGenerator.getInstance("EC").generateKeyPair().getPrivate().getEncoded();
    Files.writeString(key, Pem.encode("PRIVATE KEY", other));
    assertThatThrownBy(() -> AuditLog.open(settings, state))
        .hasMessageContaining("must be Ed25519");
  }

  @Test
  void twoProxiesShareNeitherStateNorFile() throws Exception {
    try (AuditLog log = open(0, 0)) {
      assertThatThrownBy(() -> open(0, 0)).hasMessageContaining("using this state folder");
      assertThatThrownBy(
              () -> AuditLog.open(new AuditSettings(file, 0, 0, null), logs.resolve("other")))
          .hasMessageContaining("another Postern is writing to it");
      assertThat(log.available()).isTrue();
    }
  }

  private AuditLog open(long rotateBytes, int keep) throws Exception {
    return AuditLog.open(new AuditSettings(file, rotateBytes, keep, null), state);
  }

  private void run(String id) throws Exception {
    try (AuditLog log = open(0, 0)) {
      log.request(request(id));
    }
  }

  /** Leaves the log and the bookmark as they were while the proxy was running. */
  private void crashAfter(String id) throws Exception {
    Path saved = state.resolve("audit.place");
    String position;
    try (AuditLog log = open(0, 0)) {
      position = Files.readString(saved);
      log.request(request(id));
    }
    Files.writeString(saved, position);
    Files.write(file, Files.readAllLines(file).subList(0, 1));
  }

  private List<Path> files() throws Exception {
    try (Stream<Path> all = Files.list(logs)) {
      return all.sorted().toList();
    }
  }
}
