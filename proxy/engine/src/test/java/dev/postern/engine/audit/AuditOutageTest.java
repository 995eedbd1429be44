package dev.postern.engine.audit;

import static dev.postern.engine.audit.Logs.request;
import static dev.postern.engine.audit.Logs.values;
import static dev.postern.engine.audit.Logs.verify;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class AuditOutageTest {
  private static final Duration NEVER = Duration.ofMinutes(5);
  @TempDir Path state;

  @Test
  void aDiskThatFillsInMidLineLosesNothing() throws Exception {
    SmallDisk disk = new SmallDisk(100);
    try (AuditLog log = open(disk, NEVER)) {
      log.request(request("cut"));
      await().until(() -> !log.available());
      log.request(request("in-flight"));
      log.countUnrecorded(request("refused"));
      log.countUnrecorded(request("refused"));
      disk.capacity = Integer.MAX_VALUE;
      await().until(log::available);
    }
    List<JsonNode> records = verify(state, disk.content.toString(US_ASCII));
    assertThat(values(records, "id")).containsExactly("cut", "in-flight");
    assertThat(values(records, "refused")).containsExactly("2");
  }

  @Test
  void aSlowReaderSlowsClientsAndGetsEveryRecord() throws Exception {
    Pipe pipe = Pipe.open();
    var read = new FutureTask<>(() -> Channels.newInputStream(pipe.source()).readAllBytes());
    int sent = 0;
    try (AuditLog log = open(new StreamSink("pipe", pipe.sink()), NEVER)) {
      for (; sent < 13_000; sent++) {
        log.request(request("r"));
      }
      CompletableFuture<Boolean> drained = new CompletableFuture<>();
      log.whenDrained(() -> drained.complete(true));
      assertThat(log.congested()).isTrue();
      assertThat(drained).isNotDone();
      new Thread(read).start();
      await().until(drained::isDone);
    }
    assertThat(values(verify(state, new String(read.get(), US_ASCII)), "id")).hasSize(sent);
  }

  @Test
  void aBlockedReaderTakesTheLogDownAndCannotHoldUpTheEnd() throws Exception {
    Pipe pipe = Pipe.open();
    AuditLog log = open(new StreamSink("pipe", pipe.sink()), Duration.ofMillis(300));
    for (int i = 0; i < 13_000; i++) {
      log.request(request("r"));
    }
    CompletableFuture<Boolean> woken = new CompletableFuture<>();
    log.whenDrained(() -> woken.complete(true));
    await().until(() -> woken.isDone() && !log.available());
    assertThat(log.congested()).isFalse();
    log.close();
    pipe.source().close();
  }

  @Test
  void whatFitsNeitherLogNorJournalIsCountedByTheNextStart() throws Exception {
    AuditLog failing = open(new SmallDisk(0), NEVER);
    for (int i = 0; i < 10_000; i++) {
      failing.request(request("r" + i));
    }
    failing.close();
    assertThat(failing.isWhole()).isFalse();

    SmallDisk disk = new SmallDisk(Integer.MAX_VALUE);
    open(disk, NEVER).close();
    open(disk, NEVER).close();

    List<JsonNode> records = verify(state, disk.content.toString(US_ASCII));
    int recovered = Set.copyOf(values(records, "id")).size();
    assertThat(recovered).isBetween(1000, 9999);
    assertThat(values(records, "lost_records")).containsExactly("" + (10_000 - recovered));
  }

  @Test
  void aStreamKeepsItsChainOnlyAfterACleanEnd() throws Exception {
    SmallDisk stream = new SmallDisk(Integer.MAX_VALUE);
    open(stream, NEVER).close();
    open(stream, NEVER).close();
    assertThat(values(verify(state, stream.content.toString(US_ASCII)), "seq"))
        .containsExactly("1", "2");

    open(new SmallDisk(0), NEVER).close();
    open(stream, NEVER).close();
    List<JsonNode> records = verify(state, stream.content.toString(US_ASCII));
    assertThat(Set.copyOf(values(records, "chain"))).hasSize(2);
    assertThat(values(records, "lost_seq")).containsExactly("2");
  }

  private AuditLog open(Sink sink, Duration stallAfter) throws Exception {
    return AuditLog.open(
        new AuditSettings(null, 0, 0, null),
        state,
        state,
        () -> sink,
        new AuditLog.Intervals(NEVER, stallAfter));
  }

  /** Takes what fits and then fails, as write(2) does. */
  private static final class SmallDisk implements Sink {
    final ByteArrayOutputStream content = new ByteArrayOutputStream();
    volatile int capacity;

    SmallDisk(int capacity) {
      this.capacity = capacity;
    }

    @Override
    public String name() {
      return "disk";
    }

    @Override
    public int write(byte[] bytes, int offset, int length) throws IOException {
      int count = Math.min(length, capacity - content.size());
      if (count == 0) {
        throw new IOException("No space left on device");
      }
      content.write(bytes, offset, count);
      return count;
    }

    @Override
    public void close() {}
  }
}
