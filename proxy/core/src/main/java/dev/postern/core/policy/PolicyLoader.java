package dev.postern.core.policy;

import dev.postern.core.refusal.Misconfigured;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Loads policies once. {@link PolicyWatcher} also follows their changes. */
public final class PolicyLoader {
  private static final String BUILT_IN = "built-in.yaml";

  private PolicyLoader() {}

  /** A file, or each {@code .yaml} and {@code .yml} file directly in a folder: all or none. */
  public static PolicySet load(Path fileOrFolder) throws Misconfigured {
    return load(fileOrFolder, null);
  }

  public static PolicySet load(Path fileOrFolder, @Nullable String base) throws Misconfigured {
    List<LoadedFile> files = LoadedFile.allIn(fileOrFolder, base);
    List<String> problems = files.stream().flatMap(file -> file.problems().stream()).toList();
    if (!problems.isEmpty()) {
      throw new Misconfigured(String.join("\n", problems));
    }
    List<PolicyStatus> statuses = new ArrayList<>();
    for (LoadedFile file : files) {
      Policy policy = Objects.requireNonNull(file.policy());
      statuses.add(new PolicyStatus(file.path(), policy.name(), policy, null));
    }
    List<PolicyStatus> candidates =
        candidates(statuses, Files.isDirectory(fileOrFolder) ? null : fileOrFolder, base);
    return new PolicySet(
        statuses, candidates.size() == 1 ? candidates.get(0).inForce() : null, base);
  }

  /**
   * The files that could be meant where no policy is named: the one that was given, or else all but
   * the base policy's.
   */
  static List<PolicyStatus> candidates(
      List<PolicyStatus> files, @Nullable Path lone, @Nullable String base) {
    return files.stream()
        .filter(
            file ->
                lone != null
                    ? file.path().equals(lone)
                    : files.size() == 1 || !file.name().equals(base))
        .toList();
  }

  /** What a proxy would start with: the good files, of which there must be one. Logs the others. */
  public static PolicySet loadGood(Path fileOrFolder, @Nullable String base) throws Misconfigured {
    try (PolicyWatcher watcher = new PolicyWatcher(fileOrFolder, base, change -> {})) {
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

  /** The folder's policy files, in the order of their names. */
  static List<Path> list(Path folder) throws Misconfigured {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.filter(PolicyLoader::isPolicy).sorted().toList();
    } catch (IOException | UncheckedIOException e) {
      throw new Misconfigured(
          folder
              + ": the folder cannot be listed (check that it exists, and let Postern's user read it)",
          e);
    }
  }

  static String holdsNoPolicy(Path folder) {
    return folder + ": the folder holds no policy (add a .yaml or .yml file)";
  }

  /** A leading dot marks editors' files and a ConfigMap's {@code ..data}. */
  private static boolean isPolicy(Path entry) {
    String name = String.valueOf(entry.getFileName()).toLowerCase(Locale.ROOT);
    return !name.startsWith(".")
        && (name.endsWith(".yaml") || name.endsWith(".yml"))
        && !Files.isDirectory(entry);
  }
}
