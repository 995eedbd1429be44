package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.audit.review.AuditInput;
import dev.postern.tools.audit.review.Format;
import dev.postern.tools.audit.review.Listing;
import dev.postern.tools.audit.review.PublicKeys;
import dev.postern.tools.audit.review.Summary;
import dev.postern.tools.audit.review.Verification;
import java.io.IOException;
import java.util.List;

/** Input: a log, for show, summary and verify. */
public final class AuditTarget {

  private static final ScratchLog LOG = new ScratchLog();

  private interface Command {
    void run() throws Misconfigured;
  }

  private AuditTarget() {}

  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    AuditInput log = LOG.holding(input);
    for (Format format : Format.values()) {
      run(() -> new Listing(log, format, AuditTarget::printable).print());
    }
    run(
        () -> {
          Summary summary = Summary.of(log);
          for (Format format : Format.values()) {
            summary.print(format, 5, AuditTarget::printable);
          }
        });
    run(
        () -> {
          Verification result = Verification.of(log, PublicKeys.read(List.of()), true);
          result.print(true, AuditTarget::printable);
          result.print(false, AuditTarget::printable);
        });
  }

  private static void run(Command command) {
    try {
      command.run();
    } catch (Misconfigured refused) {
      check(refused.getMessage().contains("input.jsonl"), "a refusal names the file");
    }
  }

  private static void printable(String line) {
    check(line.chars().allMatch(c -> c >= ' ' && c <= '~'), "a log cannot write to the terminal");
  }
}
