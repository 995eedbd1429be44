package dev.postern.app.cli;

import static java.util.stream.Collectors.joining;

import dev.postern.app.config.ConfigLoader;
import dev.postern.control.service.ControlClient;
import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Path;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags with which a command finds the running proxies. */
final class ControlOptions {
  @Option(names = "--config", paramLabel = "FILE", description = "The proxy's configuration file.")
  private @Nullable Path file;

  @Option(names = "--state-dir", paramLabel = "DIR", description = "The proxy's state folder.")
  private @Nullable Path stateDir;

  /** Under sudo, the record names the person too. */
  ControlClient proxies(@Nullable String through) throws Misconfigured {
    String onBehalfOf =
        Stream.of(System.getenv("SUDO_USER"), through)
            .filter(Objects::nonNull)
            .collect(joining(", "));
    return new ControlClient(
        stateDir != null ? stateDir : ConfigLoader.stateDirOf(file, System.getenv()),
        onBehalfOf.isEmpty() ? null : onBehalfOf);
  }
}
