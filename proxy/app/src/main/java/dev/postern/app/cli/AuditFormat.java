package dev.postern.app.cli;

import dev.postern.tools.audit.review.Format;
import picocli.CommandLine.Option;

/** The choice between a table, JSON and CSV. */
final class AuditFormat {
  @Option(names = "--json", required = true, description = "Print JSON.")
  boolean json;

  @Option(
      names = "--csv",
      required = true,
      description = "Print CSV that is safe to open as a spreadsheet.")
  boolean csv;

  Format chosen() {
    return json ? Format.JSON : csv ? Format.CSV : Format.TABLE;
  }
}
