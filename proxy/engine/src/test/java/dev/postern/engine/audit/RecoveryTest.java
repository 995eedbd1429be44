package dev.postern.engine.audit;

import static dev.postern.engine.audit.Logs.request;
import static dev.postern.engine.audit.Logs.values;
import static dev.postern.engine.audit.Logs.verify;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.engine.state.StateFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A copy of the files at some moment is what a kill at that moment would leave. */
class RecoveryTest {
  private static final List<String> FILES =
      List.of("audit.key", "audit.pub", "audit.place", "audit.journal", "audit.jsonl");

  @TempDir Path root;

  @Test
  void aKillAroundAnyWriteAndAgainDuringRecoveryLeavesEachRequestOneRecord() throws Exception {
    Path home = Files.createTempDirectory(root, "run");
    List<Path> kills = new ArrayList<>();
    try (AuditLog log = open(home, kills)) {
      RequestRecord ended = request("ended");
      synchronized (kills) {
        assertThat(log.intend(ended) && log.intend(request("open"))).isTrue();
        log.request(ended);
        log.request(request("refused"));
      }
    }
    assertOneRecordEach(home);
    assertThat(kills).hasSizeGreaterThan(3);

    for (Path killed : kills) {
      List<Path> secondKills = new ArrayList<>();
      open(killed, secondKills).close();
      assertOneRecordEach(killed);
      for (Path again : secondKills) {
        open(again, new ArrayList<>()).close();
        assertOneRecordEach(again);
      }
    }
  }

  @Test
  void theJournalGivesBackWhatWasKeptAndNotReleasedWhateverTheSizes() throws Exception {
    Random random = new Random(11);
    StateFolder state = StateFolder.open(root);
    Journal journal = new Journal(state);
    List<Event> open = new ArrayList<>();
    for (int n = 0; n < 30_000; n++) {
      if (random.nextInt(4000) < open.size()) {
        journal.release(open.remove(random.nextInt(open.size())));
      } else {
        String text = n + "x".repeat(random.nextInt(random.nextInt(20) == 0 ? 20_000 : 600));
        Event event = Event.of("request", out -> out.field("id", text, Integer.MAX_VALUE));
        open.add(new Event(event.timeMillis(), event.text(), journal.storeIntent(event, null)));
      }
    }
    long used = journal.usedBytes();
    journal.close();

    Journal next = new Journal(state);
    assertThat(next.unwritten(null))
        .map(Event::text)
        .containsExactlyElementsOf(open.stream().map(Event::text).toList());
    assertThat(next.unsaved()).isZero();
    assertThat(Files.size(root.resolve("audit.journal"))).isLessThan(3 * used);
    next.close();
  }

  private static void assertOneRecordEach(Path home) throws Exception {
    List<JsonNode> records = verify(home, home.resolve("audit.jsonl"));
    Map<String, Boolean> interrupted = new HashMap<>();
    records.forEach(r -> interrupted.put(r.path("id").asText(), r.has("interrupted")));
    assertThat(values(records, "id")).containsExactlyInAnyOrder("ended", "open", "refused");
    assertThat(interrupted).containsEntry("open", true).containsEntry("ended", false);
    assertThat(values(records, "lost_records")).isEmpty();
  }

  /** Its sink takes a part of each write, and copies the files once the system has that part. */
  private AuditLog open(Path home, List<Path> kills) throws Exception {
    Path file = home.resolve("audit.jsonl");
    Files.write(file, new byte[0], StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    LogTail tail = LogTail.of(file);
    Sink sink =
        new Sink() {
          @Override
          public String name() {
            return "log";
          }

          @Override
          public LogTail tail() {
            return tail;
          }

          @Override
          public int write(byte[] bytes, int offset, int length) throws IOException {
            byte[] part = Arrays.copyOfRange(bytes, offset, offset + Math.min(length, 333));
            synchronized (kills) {
              Files.write(file, part, StandardOpenOption.APPEND);
              Path copy = Files.createTempDirectory(root, "killed");
              for (String name : FILES) {
                Files.copy(home.resolve(name), copy.resolve(name));
              }
              kills.add(copy);
            }
            return part.length;
          }

          @Override
          public void close() {}
        };
    return AuditLog.open(
        new AuditSettings(null, 0, 0, null), home, home, () -> sink, AuditLog.Intervals.DEFAULT);
  }
}
