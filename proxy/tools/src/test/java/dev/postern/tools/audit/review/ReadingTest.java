package dev.postern.tools.audit.review;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.refusal.Misconfigured;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReadingTest {
  @TempDir Path home;

  static String record(String event, int n, String more) {
    return "{\"v\":1,\"event\":\"%s\",\"time\":\"%s\",\"id\":\"r%d\",\"decision\":\"deny\"%s}\n"
        .formatted(event, Instant.ofEpochSecond(n), n, more);
  }

  static List<String> ids(Filter filter, Path... logs) throws Misconfigured {
    List<String> ids = new ArrayList<>();
    new AuditInput(List.of(logs), filter).forEachRequest(entry -> ids.add(entry.id()));
    return ids;
  }

  Path file(String name, String text) throws IOException {
    return Files.writeString(home.resolve(name), text);
  }

  static String show(Format format, Path log) throws Misconfigured {
    List<String> rows = new ArrayList<>();
    new Listing(AuditInput.of(List.of(log)), format, rows::add).print();
    return String.join("\n", rows);
  }

  @Test
  void aStateFolderIsReadWithoutWhatSandboxesWroteInIt() throws Exception {
    Files.createDirectories(home.resolve("homes/project"));
    Files.createDirectories(home.resolve("exec/1"));
    file("ca.crt", "");
    file("exec/1/audit.jsonl", record("request", 1, ""));
    file("homes/project/audit.jsonl", record("request", 2, ""));

    assertThat(ids(Filter.ALL, home)).containsExactly("r1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"})
  void resavedLogReadsAndVerifiesAlike(String charset) throws Exception {
    Path log = Samples.write(home, 0, 1, 2);
    String text = Files.readString(log).replaceFirst("\n", "\r").replace("\n", "\r\n");
    for (String mark : List.of("", "\uFEFF")) {
      Files.writeString(log, mark + text, Charset.forName(charset));
      assertThat(ids(Filter.ALL, log)).containsExactly("r1", "r2");
      assertThat(VerificationTest.outcome(home, log)).isEqualTo("sound");

      byte[] cut = (mark + text + "{}").getBytes(charset);
      Files.write(log, Arrays.copyOf(cut, cut.length - 1));
      assertThat(ids(Filter.ALL, log)).containsExactly("r1", "r2");
    }
  }

  @Test
  void holeThatCopytruncateLeftIsNotTakenForAWideEncoding() throws Exception {
    for (int hole = 4; hole < 8; hole++) {
      Path log =
          file("a.log", "\0".repeat(hole) + record("request", 1, "") + record("request", 2, ""));
      assertThat(ids(Filter.ALL, log)).containsExactly("r1", "r2");
    }
  }

  @Test
  void filesAreMergedByTimeAndOverlapCountsOnce() throws Exception {
    Path plain =
        file(
            "a.log",
            record("request", 2, "") + record("request", 3, "") + record("request", 5, ""));
    Path zipped = home.resolve("b.gz");
    try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(zipped))) {
      out.write(
          (record("request", 1, "") + record("request", 3, "") + record("request", 4, ""))
              .getBytes(UTF_8));
    }
    assertThat(ids(Filter.ALL, plain, home)).containsExactly("r1", "r2", "r3", "r4", "r5");

    Files.write(zipped, Arrays.copyOf(Files.readAllBytes(zipped), 30));
    assertThatThrownBy(() -> ids(Filter.ALL, home)).hasMessageContaining("b.gz: cannot read");
  }

  @Test
  void collectorsPrefixesAreDroppedButARecordQuotedInADiagnosticIsNone() throws Exception {
    Path log =
        file(
            "k",
            "[pod/a/proxy] 2026-01-01T00:00:00.123456789Z "
                + record("request", 1, "")
                + "WARN bad header "
                + record("request", 2, "")
                + record("request", 3, ",\"path\":\"" + "x".repeat(Lines.MAX_LENGTH) + "\"")
                + "postern-1  | "
                + record("request", 4, ""));

    assertThat(ids(Filter.ALL, log)).containsExactly("r1", "r4");
    assertThatThrownBy(() -> ids(Filter.ALL, file("none", "hello\n{}\n")))
        .hasMessageContaining("no audit records in 2 lines");
  }

  @Test
  void recordWhosePiecesARotationPartedIsReadAndVerifies() throws Exception {
    String stdout = "2026-01-01T00:00:00.1Z stdout ";
    List<String> lines = Files.readAllLines(Samples.write(home, 0, 1, 3));
    Path older =
        file(
            "0.log.1",
            stdout
                + "F "
                + lines.get(0)
                + "\n"
                + stdout
                + "P "
                + lines.get(1).substring(0, 99)
                + "\n");
    Path newer =
        Files.write(
            home.resolve("0.log"),
            Stream.concat(Stream.of(lines.get(1).substring(99)), lines.stream().skip(2))
                .map(line -> stdout + "F " + line)
                .toList());

    assertThat(ids(Filter.ALL, newer, older)).containsExactly("r1", "r2", "r3");
    assertThat(VerificationTest.outcome(home, newer, older)).isEqualTo("sound");
  }

  @Test
  void filtersNarrowEachOther() throws Exception {
    Path log =
        file(
            "a",
            record(
                    "request",
                    1,
                    ",\"host\":\"xn--bcher-kva.test\",\"credential\":\"gh\",\"client\":{\"name\":\"ns/pod\",\"template\":\"t\"}")
                + record("request", 2, ",\"host\":\"api.corp.test\",\"port\":8443"));

    for (Filter first :
        List.of(
            Filter.ALL.hosts(List.of("B\u00fccher.test.")),
            Filter.ALL.clients(List.of("pod")),
            Filter.ALL.templates(List.of("t")),
            Filter.ALL.credentials(List.of("*")),
            Filter.ALL.ids(List.of("r1", "r9")),
            Filter.ALL.between(null, Instant.ofEpochSecond(2)))) {
      assertThat(ids(first, log)).containsExactly("r1");
      assertThat(ids(first.decisions(List.of("allow")), log)).isEmpty();
    }
    assertThat(ids(Filter.ALL.hosts(List.of("*.corp.test:8443")), log)).containsExactly("r2");
    Instant noon = Instant.parse("2026-03-01T12:00:00Z");
    assertThat(
            Stream.of("1h30m", "2026-03-01 10:30", "2026-03-01T12:30+02:00")
                .map(text -> TimeArgument.parse(text, noon)))
        .containsOnly(noon.minusSeconds(5400));
    assertThat(TimeArgument.parse("01/02/2026", noon)).isNull();
  }

  @Test
  void startWithNoEndIsOpen() throws Exception {
    Path log =
        file("a", record("start", 1, "") + record("start", 2, "") + record("request", 2, ""));

    assertThat(
            show(Format.TABLE, log)
                .lines()
                .skip(1)
                .map(row -> row.contains(" open ") + row.substring(row.indexOf(" id="))))
        .containsExactly("false id=r2", "true id=r1");
  }

  @Test
  void followGoesOnInAFileThatWasCompressedAndInASplitRecord() throws Exception {
    String split = record("request", 2, "");
    String prefix = "2026-01-01T00:00:00.1Z stdout ";
    Path log =
        file(
            "0.log",
            prefix
                + "F "
                + record("request", 1, "")
                + prefix
                + "P "
                + split.substring(0, 20)
                + "\n");
    List<String> seen = new ArrayList<>();
    Follower follower =
        new Follower(
            AuditInput.of(List.of(log)),
            record -> seen.addAll(record.json().findValuesAsText("id")));
    follower.poll();
    try (OutputStream out =
        new GZIPOutputStream(Files.newOutputStream(home.resolve("0.log.1.gz")))) {
      out.write((Files.readString(log) + prefix + "F " + split.substring(20)).getBytes(UTF_8));
    }
    Files.writeString(log, record("request", 3, ""));
    follower.poll();

    assertThat(seen).containsExactly("r1", "r2", "r3");
  }

  @Test
  void hostileTextStaysText() throws Exception {
    Path log =
        file(
            "a",
            record(
                "request",
                1,
                ",\"host\":\"=cmd|x\\u001b[2J\",\"method\":\" @SUM(1)\",\"path\":\"/\\u202e\\u009b\\r\\\",;-1+1\""));

    for (Format format : Format.values()) {
      List<String> summary = new ArrayList<>();
      Summary.of(AuditInput.of(List.of(log))).print(format, 10, summary::add);
      assertThat(show(format, log) + summary)
          .matches("[ -~\n]+")
          .containsIgnoringCase("\\u001b[2J")
          .doesNotContain(",=");
    }
    assertThat(show(Format.CSV, log)).contains(",' @SUM(1),", ",'=cmd", "\"\",;'-1+1\"");
  }

  @Test
  void followLosesAndRepeatsNothingAcrossRotationsAndHalfWrittenLines() throws Exception {
    Path log = Samples.write(home, 4096, 1, 3);
    List<String> seen = new ArrayList<>();
    Follower follower =
        new Follower(
            AuditInput.of(List.of(log)),
            record -> seen.addAll(record.json().findValuesAsText("id")));
    follower.poll();
    Samples.write(home, 4096, 4, 60);
    follower.poll();
    String last = record("request", 61, "");
    for (String half : List.of(last.substring(0, 20), last.substring(20))) {
      Files.writeString(log, half, StandardOpenOption.APPEND);
      follower.poll();
    }

    assertThat(seen)
        .containsExactlyInAnyOrderElementsOf(
            IntStream.rangeClosed(1, 61).mapToObj(n -> "r" + n).toList());
  }
}
