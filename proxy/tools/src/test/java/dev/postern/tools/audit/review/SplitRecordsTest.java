package dev.postern.tools.audit.review;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SplitRecordsTest {
  private static final String TIME = "2026-03-01T12:00:00.123456789Z ";
  private static final int PIECE = 16 << 10;

  enum Collector {
    CRI,
    PREFIXED_CRI,
    JSON_FILE,
    KUBECTL,
    DOCKER_LOGS
  }

  @ParameterizedTest
  @EnumSource
  void recordsComeBackWhereverTheyWereSplit(Collector collector) throws IOException {
    Random random = new Random(collector.name().hashCode());
    boolean tagged = collector != Collector.KUBECTL && collector != Collector.DOCKER_LOGS;
    List<String> records = new ArrayList<>();
    StringBuilder log = new StringBuilder();
    for (int n = 0; n < 120; n++) {
      // Near a multiple of the piece, so that each byte of a record's end is cut at.
      String record = record(random.nextInt(4) * PIECE - random.nextInt(200));
      records.add(record);
      int piece = tagged && n % 8 == 0 ? 1 + random.nextInt(300) : PIECE;
      for (int at = 0; at < record.length(); at += piece) {
        boolean last = at + piece >= record.length();
        String text = record.substring(at, Math.min(record.length(), at + piece));
        write(log, collector, "stdout", text, last);
        for (int noise = random.nextInt(3);
            noise > 0 && (last || collector != Collector.DOCKER_LOGS);
            noise--) {
          write(log, collector, "stderr", "WARN a diagnostic", !tagged || random.nextBoolean());
        }
      }
    }

    assertThat(read(log.toString()).stream().filter(line -> !line.contains("WARN")))
        .containsExactlyElementsOf(records);
  }

  @Test
  void recordWhoseRestNeverComesIsTornAndTakesNoOtherWithIt() throws IOException {
    String torn = record(2 * PIECE).substring(0, PIECE + 9);
    String next = record(0);

    assertThat(read(torn + "\n" + next + "\n" + torn)).containsExactly(torn, next, torn);
    assertThat(read(TIME + "stdout P " + torn + "\n" + TIME + "stdout F " + next))
        .containsExactly(torn, next);
  }

  @Test
  void stderrHoldsNoRecord() throws IOException {
    StringBuilder log = new StringBuilder();
    write(log, Collector.CRI, "stderr", record(0), true);
    write(log, Collector.JSON_FILE, "stderr", record(0), true);

    assertThat(read(log.toString())).hasSize(2).noneMatch(line -> line.startsWith("{\"v\""));
  }

  private static String record(int pathLength) {
    return Lines.RECORD_START
        + "a\",\"path\":\""
        + "/ \\u00e9".repeat(Math.max(0, pathLength / 8))
        + "x".repeat(Math.max(0, pathLength % 8))
        + "\",\"prev\":\""
        + Link.NOTHING
        + "\"}";
  }

  private static void write(
      StringBuilder log, Collector collector, String stream, String text, boolean last) {
    String cri = TIME + stream + (last ? " F " : " P ") + text + "\n";
    String line = last ? text + "\n" : text;
    boolean midLine = !log.isEmpty() && log.charAt(log.length() - 1) != '\n';
    log.append(
        switch (collector) {
          case CRI -> cri;
          case PREFIXED_CRI -> "[pod/a/proxy] " + cri + "[pod/b/proxy] " + TIME + "stdout F WARN\n";
          case JSON_FILE ->
              JsonNodeFactory.instance.objectNode().put("log", line).put("stream", stream) + "\n";
          case KUBECTL -> (midLine ? "" : "[pod/a/proxy] " + TIME) + line;
          case DOCKER_LOGS -> TIME + line;
        });
  }

  private static List<String> read(String log) throws IOException {
    List<String> all = new ArrayList<>();
    try (Lines lines = new Lines(new ByteArrayInputStream(log.getBytes(UTF_8)))) {
      for (String text = lines.next(); text != null; text = lines.next()) {
        all.add(text);
      }
    }
    return all;
  }
}
