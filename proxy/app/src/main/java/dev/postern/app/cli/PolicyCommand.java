package dev.postern.app.cli;

import picocli.CommandLine.Command;

@Command(
    name = "policy",
    description = "Write, test and review policies.",
    subcommands = {
      PolicyInitCommand.class,
      PolicyPresetsCommand.class,
      PolicyCheckCommand.class,
      PolicyExplainCommand.class,
      PolicyLearnCommand.class,
      PolicyReplayCommand.class,
      PolicySubstrateCommand.class
    })
final class PolicyCommand {}
