package dev.postern.app.cli;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The config's {@code basePolicy}, for the commands that read no config. */
final class BaseOption {
  @Option(
      names = "--base",
      paramLabel = "NAME",
      description = "Add this policy's denies to each other, as basePolicy does.")
  @Nullable String name;
}
