package dev.postern.soak;

import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertAll;

import dev.postern.kit.Lab;
import dev.postern.kit.Postern;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What {@code tests/bench/soak} runs. Its name keeps it out of the timed tests. */
class Soak {
  @RegisterExtension static final Lab lab = new Lab();
  private static final long MIB = 1 << 20;

  /** Taken at rest, with no client connected, so that two of them compare. */
  record Usage(long liveHeap, long resident, long descriptors) {
    static Usage of(Postern postern) throws IOException {
      Path process = Path.of("/proc/" + postern.running().process().pid());
      long descriptors = descriptorsAtRest(process);
      long heap = postern.liveHeapBytes();
      String resident =
          Files.readString(process.resolve("status"))
              .replaceFirst("(?s).*VmRSS:\\s*(\\d+).*", "$1");
      return new Usage(heap, Long.parseLong(resident) << 10, descriptors);
    }

    /**
     * Each of the last half minute's clients has left an idle connection to an origin. Those close
     * one after another, so this waits until the count stops falling.
     */
    private static long descriptorsAtRest(Path process) {
      AtomicLong last = new AtomicLong(Long.MAX_VALUE);
      return eventually()
          .pollDelay(Duration.ofSeconds(30))
          .pollInterval(Duration.ofSeconds(5))
          .atMost(Duration.ofMinutes(2))
          .until(() -> descriptors(process), count -> last.getAndSet(count) <= count);
    }

    private static long descriptors(Path process) throws IOException {
      try (Stream<Path> open = Files.list(process.resolve("fd"))) {
        return open.count();
      }
    }

    void print(String when) {
      System.out.printf(
          "soak: %s: live heap %.1f MiB, resident %d MiB, %d descriptors%n",
          when, (double) liveHeap / MIB, resident / MIB, descriptors);
    }
  }

  @Test
  @Timeout(value = 1, unit = TimeUnit.DAYS)
  void memoryAndDescriptorsStayFlat() throws Exception {
    Duration whole = Duration.ofMinutes(Long.getLong("postern.soak.minutes", 10));
    Duration warmUp = whole.dividedBy(3);
    Trial trial = new Trial(lab);

    trial.run(warmUp);
    Usage early = Usage.of(trial.postern);
    early.print("early");
    trial.run(whole.minus(warmUp));
    Usage late = Usage.of(trial.postern);
    late.print("late");
    System.out.printf(
        "soak: CPU seconds: proxy %d, clients and origins %d%n",
        cpuSeconds(trial.postern.running().process().toHandle()),
        cpuSeconds(ProcessHandle.current()));

    // The margins are for the caches of certificates and TLS sessions, which fill slowly.
    assertAll(
        trial::finish,
        () -> assertThat(late.liveHeap).as("live heap").isLessThan(early.liveHeap + 4 * MIB),
        () -> assertThat(late.resident).as("resident").isLessThan(early.resident + 32 * MIB),
        () -> assertThat(late.descriptors).as("descriptors").isLessThan(early.descriptors + 16));
  }

  private static long cpuSeconds(ProcessHandle process) {
    return process.info().totalCpuDuration().orElseThrow().toSeconds();
  }
}
