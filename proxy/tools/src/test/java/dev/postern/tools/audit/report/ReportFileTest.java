package dev.postern.tools.audit.report;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.tools.audit.review.AuditInput;
import dev.postern.tools.audit.review.PublicKeys;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReportFileTest {
  @TempDir Path folder;

  @Test
  void anInputIsRefusedUnderAnyName() throws Exception {
    Path log = Files.createFile(folder.resolve("audit.jsonl"));
    Path symbolic = Files.createSymbolicLink(folder.resolve("a.html"), log);
    Path hard = Files.createLink(folder.resolve("b.html"), log);

    for (Path out : List.of(log, symbolic, hard)) {
      for (Path input : List.of(log, folder)) {
        assertThatThrownBy(() -> ReportFile.at(out, List.of(input)))
            .hasMessageContaining("among the inputs");
      }
    }
  }

  @Test
  void aLogThatArrivesOnStdinIsKept() throws Exception {
    Path log = Files.writeString(folder.resolve("audit.jsonl"), "{\"v\":1}\n");

    assertThatThrownBy(() -> ReportFile.at(log, List.of(Path.of("-"))))
        .hasMessageContaining("not an earlier report");
  }

  @Test
  void aPlaceThatCannotBeWrittenIsNamedAtOnce() {
    assertThatThrownBy(() -> ReportFile.at(folder.resolve("no/report.html"), List.of()))
        .hasMessageEndingWith("cannot write it: no such file or folder");
    assertThatThrownBy(() -> ReportFile.at(folder, List.of()))
        .hasMessageContaining("not a plain file");
  }

  @Test
  void anEarlierReportIsReplacedWhileItsReaderSeesItWhole(@TempDir Path logs) throws Exception {
    Path out = folder.resolve("report.html");
    ReportFile.at(out, List.of(folder)).write(report(logs, "An earlier one"));
    String earlier = Files.readString(out);

    try (var reader = Files.newInputStream(out)) {
      ReportFile.at(out, List.of(folder)).write(report(logs, "A later one"));
      assertThat(reader).hasContent(earlier);
    }

    assertThat(out).content().contains("A later one").endsWith("</html>\n");
    assertThat(folder.toFile().list()).containsExactly("report.html");
  }

  private static Report report(Path logs, String note) throws Exception {
    Path log =
        Files.writeString(
            logs.resolve("log"),
            "{\"v\":1,\"event\":\"request\",\"time\":\"2026-03-02T09:00:00Z\"}\n");
    return new Report(AuditInput.of(List.of(log)), PublicKeys.read(List.of()), List.of(note));
  }
}
