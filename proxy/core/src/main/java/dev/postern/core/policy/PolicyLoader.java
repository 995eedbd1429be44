package dev.postern.core.policy;

import dev.postern.core.refusal.Misconfigured;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Objects;

/** Loads policies once. {@link PolicyWatcher} also follows their changes. */
public final class PolicyLoader {
  private static final String BUILT_IN = "built-in.yaml";

  private PolicyLoader() {}

  /** A file, or each {@code .yaml} and {@code .yml} file directly in a folder: all or none. */
  public static PolicySet load(Path fileOrFolder) throws Misconfigured {
    List<LoadedFile> files = PolicyFiles.loadEach(fileOrFolder);
    List<String> problems = files.stream().flatMap(file -> file.problems().stream()).toList();
    if (!problems.isEmpty()) {
      throw new Misconfigured(String.join("\n", problems));
    }
    return PolicySet.of(files.stream().map(file -> Objects.requireNonNull(file.policy())).toList());
  }

  /** What a proxy would start with: the good files, of which there must be one. Logs the others. */
  public static PolicySet loadGood(Path fileOrFolder) throws Misconfigured {
    try (PolicyWatcher watcher = new PolicyWatcher(fileOrFolder, change -> {})) {
      return watcher.loadFirst().policies();
    }
  }

  /** The read-only policy that applies when none is given. */
  public static PolicySet builtIn() {
    try (InputStream in =
        Objects.requireNonNull(PolicyLoader.class.getResourceAsStream(BUILT_IN))) {
      Policy policy = PolicyReader.read(Path.of(BUILT_IN), in.readAllBytes(), new HashMap<>());
      return PolicySet.of(List.of(policy));
    } catch (IOException | Misconfigured e) {
      throw new IllegalStateException("the built-in policy is damaged", e);
    }
  }
}
