package dev.postern.app.cli;

import static java.util.stream.Collectors.joining;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.audit.report.Report;
import dev.postern.tools.audit.report.ReportFile;
import dev.postern.tools.audit.review.AuditInput;
import dev.postern.tools.audit.review.PublicKeys;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(name = "report", description = "Write one self-contained HTML page for a reviewer.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class AuditReportCommand implements Callable<Integer> {
  private static final String OUT = "--out";
  private static final String KEY = "--key";

  @Spec CommandSpec spec;

  @Mixin AuditOptions options;

  @Option(
      names = OUT,
      required = true,
      paramLabel = "F.html",
      description = "The page to write; - is stdout. An earlier report there is replaced.")
  Path out;

  @Option(
      names = KEY,
      paramLabel = "FILE",
      description = "A copy of audit.pub, as for verify, whose verdict heads the page.")
  List<Path> keys = new ArrayList<>();

  @Override
  public Integer call() throws Misconfigured, IOException {
    AuditInput input = options.input();
    ReportFile file = out.toString().equals("-") ? null : ReportFile.at(out, options.paths);
    Report report = new Report(input, PublicKeys.read(keys), notes());
    if (file == null) {
      report.writeTo(System.out);
      System.out.flush();
    } else {
      file.write(report);
      System.err.println("postern: wrote " + out + "; " + report.summary());
    }
    return 0;
  }

  /** Lists the filters on the page, so that a reader does not mistake it for the whole log. */
  private List<String> notes() {
    String filters =
        spec.options().stream()
            .filter(option -> !List.of(OUT, KEY).contains(option.longestName()))
            .filter(option -> !option.originalStringValues().isEmpty())
            .map(
                option ->
                    option.longestName() + " " + String.join(",", option.originalStringValues()))
            .collect(joining(" "));
    return filters.isEmpty() ? List.of() : List.of("Only requests that match: " + filters);
  }
}
