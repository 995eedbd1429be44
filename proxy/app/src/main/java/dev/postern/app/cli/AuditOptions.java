package dev.postern.app.cli;

import dev.postern.tools.audit.review.AuditInput;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The logs to read, and which of their requests. */
final class AuditOptions {
  static final String INPUTS =
      "Audit logs, in any order: files (gzipped or not), folders, or - for stdin.";

  @Parameters(paramLabel = "AUDIT", arity = "1..*", description = INPUTS)
  List<Path> paths = new ArrayList<>();

  @Mixin AuditFilters filters = new AuditFilters();

  /** Already filtered. */
  AuditInput input() {
    return new AuditInput(paths, filters.filter());
  }
}
