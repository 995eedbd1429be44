package dev.postern.tools.exec;

import static dev.postern.tools.exec.HostPaths.name;
import static dev.postern.tools.exec.HostPaths.parent;
import static dev.postern.tools.exec.HostPaths.real;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Shows the programs on {@code PATH}, with the files that they need. A {@code bin} folder often has
 * a login beside it, as in {@code ~/.cargo}, so its neighbours are shown only where they are known.
 */
final class InstalledTools {
  /** Code that programs load from beside their folder. */
  private static final Set<String> LIBRARIES =
      Set.of("lib", "lib64", "libexec", "include", "pyvenv.cfg");

  /** Each marks a folder that holds an installation and nothing else. */
  private static final List<String> INSTALLATION_MARKS =
      List.of(
          "lib/jvm.cfg",
          "bin/m2.conf",
          "bin/python3-config",
          "include/node",
          "pkg/tool",
          "lib/rustlib",
          "tools/image",
          "conda-meta",
          "Cellar");

  private final Mounts mounts;
  private final Path home;
  private final Map<String, String> environment;
  private final Set<Path> seen = new HashSet<>();

  InstalledTools(Mounts mounts, Path home, Map<String, String> environment) {
    this.mounts = mounts;
    this.home = home;
    this.environment = environment;
  }

  /** {@code program} is the command's first word. */
  void showAll(String program) {
    HostPaths.searchPath().forEach(this::showFolder);
    if (environment.getOrDefault("JAVA_HOME", "").startsWith("/")) {
      showFolder(Path.of(environment.get("JAVA_HOME"), "bin"));
    }
    if (program.contains("/")) {
      Path folder = parent(Path.of(program).toAbsolutePath());
      if (name(folder).equals("bin")) {
        showFolder(folder);
      }
      showProgram(Path.of(program));
    }
  }

  private void showFolder(Path folder) {
    Path real = real(folder);
    if (!Files.isDirectory(real) || !mounts.replaceableLinksOn(folder).isEmpty()) {
      return;
    }
    // A run in another working folder may have planted the link, so it must lead to programs.
    if (mounts.isVisible(real) || name(real).equals(name(folder)) || name(real).equals("bin")) {
      show(folder);
    }
    if (!mounts.isVisible(real) || !seen.add(real)) {
      return;
    }
    if (Set.of("bin", "sbin", "shims").contains(name(real))) {
      boolean whole = isInstallation(real);
      for (Path neighbour : HostPaths.list(parent(real))) {
        if ((whole ? !name(neighbour).startsWith(".") : LIBRARIES.contains(name(neighbour)))
            && (real(neighbour).startsWith(parent(real)) || mounts.isVisible(real(neighbour)))) {
          show(neighbour);
        }
      }
    }
    if (Files.exists(real.resolve("rustup"))) {
      show(home.resolve(environment.getOrDefault("RUSTUP_HOME", ".rustup")));
    }
    HostPaths.list(real).stream().filter(Files::isSymbolicLink).forEach(this::showProgram);
  }

  private void showProgram(Path program) {
    Path real = real(program);
    Path folder = parent(real);
    if (!Files.isRegularFile(real) || !Files.isExecutable(real)) {
      return;
    }
    if (mounts.isVisible(real)) {
      mounts.show(program);
    } else if (mounts.replaceableLinksOn(program).isEmpty() || isInstallation(folder)) {
      // A virtual environment links to its Python. Any other link there may be the command's own.
      if (name(folder).equals("bin")) {
        showFolder(folder);
      }
      show(packageOf(real));
      mounts.show(program);
    }
  }

  /** A package of npm's or one under /opt is more than its program. */
  private static Path packageOf(Path program) {
    Path found = program;
    for (Path up = program; up.getParent() != null; up = up.getParent()) {
      if (name(up).equals("node_modules") || parent(up).equals(Path.of("/opt"))) {
        found = up;
      }
    }
    return found;
  }

  /** Version managers such as pyenv and asdf put a folder of shims on PATH. */
  private boolean isInstallation(Path programs) {
    Path prefix = parent(programs);
    return !holdsUserData(prefix)
        && (name(programs).equals("shims")
            || INSTALLATION_MARKS.stream().anyMatch(mark -> Files.exists(prefix.resolve(mark))));
  }

  private void show(Path path) {
    if (!holdsUserData(real(path)) && mounts.replaceableLinksOn(path).isEmpty()) {
      mounts.show(path);
    }
  }

  private boolean holdsUserData(Path real) {
    return home.resolve(".local").startsWith(real);
  }
}
