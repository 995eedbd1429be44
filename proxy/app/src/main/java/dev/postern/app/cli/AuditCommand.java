package dev.postern.app.cli;

import picocli.CommandLine.Command;

@Command(
    name = "audit",
    description = "Review what sandboxes did.",
    subcommands = {
      AuditShowCommand.class,
      AuditSummaryCommand.class,
      AuditReportCommand.class,
      AuditVerifyCommand.class,
      AuditCollectCommand.class
    })
final class AuditCommand {}
