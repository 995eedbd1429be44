package dev.postern.testkit;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;
import org.junit.jupiter.api.Assumptions;

/** Finds real programs. A missing one skips its tests, or fails them under {@code CI=true}. */
public final class Programs {
  private Programs() {}

  public static Path require(String program) {
    Optional<Path> found =
        Arrays.stream(System.getenv("PATH").split(File.pathSeparator, -1))
            .map(folder -> Path.of(folder).resolve(program))
            .filter(Files::isExecutable)
            .findFirst();
    if (found.isEmpty() && "true".equals(System.getenv("CI"))) {
      throw new AssertionError(program + " is not on PATH, and CI may skip nothing");
    }
    Assumptions.assumeTrue(found.isPresent(), program + " is not on PATH");
    return found.orElseThrow();
  }
}
