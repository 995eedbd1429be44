package dev.postern.tools.exec;

import dev.postern.core.refusal.Misconfigured;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The file system that the command sees: the host's, with protected paths hidden or read-only. */
final class Mounts {
  private enum View {
    WRITABLE,
    READ_ONLY,
    /** An empty folder of the sandbox's own. */
    FRESH,
    HIDDEN
  }

  /** Keyed by real path, so no symlink bypasses a mount. A folder sorts before its contents. */
  private final Map<Path, View> views = new TreeMap<>();

  private final List<Path> exposedIfReplaced = new ArrayList<>();
  private final Path work;

  /** {@code own} is the run's private folder. */
  Mounts(ProtectedResources resources, Path own) throws IOException, Misconfigured {
    work = Path.of("").toRealPath();
    for (String shared : List.of("/tmp", "/var/tmp", "/run", "/var/run", "/dev", "/proc")) {
      set(real(Path.of(shared)), View.FRESH);
    }
    set(folderIn("XDG_RUNTIME_DIR"), View.FRESH);
    set(real(Path.of("/sys")), View.READ_ONLY);
    keep(work);
    keep(folderIn("HOME"));
    keep(folderIn("TMPDIR"));
    for (String entry : System.getenv().getOrDefault("PATH", "").split(":", -1)) {
      Path programs = entry.startsWith("/") ? real(Path.of(entry)) : null;
      if (programs != null && viewOf(programs) == View.FRESH) {
        views.putIfAbsent(programs, View.READ_ONLY);
      }
    }
    for (Path path : resources.fixed()) {
      if (isVisible(real(path))) {
        set(real(path), View.READ_ONLY);
      }
    }
    for (Path needed : List.of(own, LaunchScript.jar(), LaunchScript.javaHome())) {
      set(real(needed), View.READ_ONLY);
    }
    hide(resources.secrets());
    resources.published().forEach(file -> set(real(file), View.READ_ONLY));
    if (!isVisible(work)) {
      throw new Misconfigured(
          work + " holds keys or other programs' sockets, and is hidden; work in another folder");
    }
    pinFolders();
    HostSockets.find(work).stream()
        .filter(socket -> isVisible(socket) && !socket.startsWith(own))
        .forEach(socket -> set(socket, View.HIDDEN));
    List<Path> all =
        Stream.concat(resources.secrets().stream(), resources.fixed().stream()).toList();
    for (Path path : all) {
      refuseLinks(path);
    }
    all.stream()
        .filter(path -> isExposedIfReplaced(path, resources.secrets().contains(path)))
        .forEach(exposedIfReplaced::add);
  }

  /** The kernel drops a mount when its file is replaced from outside. */
  List<Path> exposedIfReplaced() {
    return exposedIfReplaced;
  }

  List<String> arguments() {
    List<String> arguments = new ArrayList<>(List.of("--bind", "/", "/"));
    List<String> last = new ArrayList<>();
    views.forEach(
        (path, view) -> {
          String at = path.toString();
          if (view == View.WRITABLE || view == View.READ_ONLY) {
            Collections.addAll(arguments, view == View.WRITABLE ? "--bind" : "--ro-bind", at, at);
          } else if (at.equals("/dev") || at.equals("/proc")) {
            Collections.addAll(arguments, "--" + at.substring(1), at);
          } else if (!Files.isDirectory(path)) {
            Collections.addAll(arguments, "--ro-bind", "/dev/null", at);
          } else {
            Collections.addAll(arguments, "--tmpfs", at);
            if (view == View.HIDDEN) {
              Collections.addAll(last, "--remount-ro", at);
            }
          }
        });
    arguments.addAll(last);
    Collections.addAll(arguments, "--chdir", work.toString());
    return arguments;
  }

  private void keep(@Nullable Path folder) {
    if (folder != null
        && (viewOf(folder) == View.FRESH || folder.equals(work))
        && folder.getParent() != null) {
      views.putIfAbsent(folder, View.WRITABLE);
    }
  }

  private void hide(List<Path> secrets) {
    Set<Path> all =
        secrets.stream().flatMap(s -> Stream.ofNullable(real(s))).collect(Collectors.toSet());
    for (Path secret : all) {
      Path folder = secret.getParent();
      if (isVisible(secret)) {
        // Hiding the whole folder also hides any file that later replaces this one.
        boolean whole = folder != null && !Files.isDirectory(secret) && holdsOnly(folder, all);
        set(whole ? folder : secret, View.HIDDEN);
      }
    }
  }

  private boolean holdsOnly(Path folder, Set<Path> secrets) {
    if (folder.equals(work) || folder.equals(folderIn("HOME"))) {
      return false;
    }
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.allMatch(secrets::contains);
    } catch (IOException e) {
      return false;
    }
  }

  /** A mount point cannot be renamed, so each folder above a guarded path becomes one. */
  private void pinFolders() {
    for (Path path : List.copyOf(views.keySet())) {
      for (Path up = path.getParent(); up != null && up.getParent() != null; up = up.getParent()) {
        if (viewOf(up) == View.WRITABLE) {
          views.put(up, View.WRITABLE);
        }
      }
    }
  }

  /** Nothing can be mounted on a link, so the command could point it at a file of its own. */
  private void refuseLinks(Path path) throws Misconfigured {
    for (Path step = path; step != null; step = step.getParent()) {
      Path folder = real(step.getParent());
      if (Files.isSymbolicLink(step)
          && folder != null
          && folder.startsWith(work)
          && viewOf(folder) == View.WRITABLE
          && Files.isWritable(folder)) {
        throw new Misconfigured(
            step + " is a symbolic link that the command could replace; give the real path");
      }
    }
  }

  private boolean isExposedIfReplaced(Path path, boolean secret) {
    Path real = real(path);
    return Stream.of(path, real == null ? path : real)
        .map(Mounts::nearestFolder)
        .anyMatch(folder -> secret ? isVisible(folder) : viewOf(folder) == View.WRITABLE);
  }

  private static Path nearestFolder(Path path) {
    for (Path up = path.getParent(); up != null; up = up.getParent()) {
      Path real = real(up);
      if (real != null) {
        return real;
      }
    }
    return path;
  }

  private boolean isVisible(@Nullable Path path) {
    return path != null && (viewOf(path) == View.WRITABLE || viewOf(path) == View.READ_ONLY);
  }

  private View viewOf(Path path) {
    for (Path up = path; up != null; up = up.getParent()) {
      View view = views.get(up);
      if (view != null) {
        return view;
      }
    }
    return View.WRITABLE;
  }

  private void set(@Nullable Path path, View view) {
    if (path != null) {
      views.put(path, view);
    }
  }

  private static @Nullable Path folderIn(String variable) {
    String value = System.getenv().getOrDefault(variable, "");
    return value.startsWith("/") ? real(Path.of(value)) : null;
  }

  private static @Nullable Path real(@Nullable Path path) {
    try {
      return path == null ? null : path.toRealPath();
    } catch (IOException e) {
      return null;
    }
  }
}
