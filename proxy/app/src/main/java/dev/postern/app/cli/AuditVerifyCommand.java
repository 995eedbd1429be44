package dev.postern.app.cli;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.audit.review.AuditInput;
import dev.postern.tools.audit.review.PublicKeys;
import dev.postern.tools.audit.review.Verification;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "verify",
    description = "Check that no record was changed, removed, inserted or reordered.")
final class AuditVerifyCommand implements Callable<Integer> {
  @Parameters(paramLabel = "AUDIT", arity = "1..*", description = AuditOptions.INPUTS)
  List<Path> paths = new ArrayList<>();

  @Option(
      names = "--key",
      paramLabel = "FILE",
      description =
          "A copy of audit.pub; repeat it for several. With none, only the hashes are checked.")
  List<Path> keys = new ArrayList<>();

  @Option(
      names = "--strict",
      description =
          "Also fail unless every record is here, from each chain's first to a clean stop.")
  boolean strict;

  @Option(names = "--json", description = "Print one JSON object.")
  boolean json;

  @Override
  public Integer call() throws Misconfigured, InterruptedException {
    Verification result = Verification.of(AuditInput.of(paths), PublicKeys.read(keys), strict);
    AuditOutput.print(out -> result.print(json, out::line));
    return result.broken() ? 1 : 0;
  }
}
