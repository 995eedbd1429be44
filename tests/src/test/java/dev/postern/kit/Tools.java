package dev.postern.kit;

import dev.postern.testkit.Programs;
import java.nio.file.Path;
import org.junit.jupiter.api.Assumptions;

/** Finds real programs. A missing one skips its tests, or fails them under {@code CI=true}. */
public final class Tools {
  private Tools() {}

  public static Path require(String program) {
    return Programs.require(program);
  }

  /** The folder of the pinned clients' programs, which {@code tests/run --all-clients} installs. */
  public static Path clients() {
    return installed("POSTERN_CLIENTS").resolve("bin");
  }

  /** The {@code node_modules} folder of the pinned agents. */
  public static Path agents() {
    return installed("POSTERN_AGENTS").resolve("node_modules");
  }

  private static Path installed(String variable) {
    String prefix = System.getenv(variable);
    if (prefix == null && "true".equals(System.getenv("CI"))) {
      throw new AssertionError("the pinned clients are not installed, and CI may skip nothing");
    }
    Assumptions.assumeTrue(prefix != null, "the pinned clients are not installed");
    return Path.of(prefix);
  }

  static Path java() {
    String home = System.getenv("JAVA_HOME");
    return Path.of(
        home == null || home.isEmpty() ? System.getProperty("java.home") : home, "bin", "java");
  }
}
