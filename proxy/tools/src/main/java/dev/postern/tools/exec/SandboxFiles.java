package dev.postern.tools.exec;

import static dev.postern.tools.exec.HostPaths.real;
import static java.nio.file.attribute.PosixFilePermission.OTHERS_READ;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.toolenv.Shell;
import dev.postern.tools.audit.review.Printable;
import dev.postern.tools.exec.Mounts.View;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Decides which of the host's files the command sees. The constructor lists the rules in order. */
public final class SandboxFiles {
  private static final List<String> TEMPORARY =
      List.of("/tmp", "/var/tmp", "/run", "/var/run", "/dev", "/proc");
  private static final List<String> SYSTEM =
      List.of("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix/store", "/snap");
  private static final List<String> SYSTEM_SETTINGS = List.of("/etc", "/usr/local/etc");

  private final Map<String, String> environment = System.getenv();
  private final Mounts mounts = new Mounts();
  private final Path work = real(Path.of(""));
  private final Path home = home();
  private final Path homes;
  private final GuardedFiles guarded;

  /**
   * @param program the command's first word
   * @param own the run's private folder
   * @param homes where the private homes are kept
   */
  SandboxFiles(String program, Access access, ProtectedResources resources, Path own, Path homes)
      throws IOException, Misconfigured {
    this.homes = homes;
    existing(TEMPORARY).forEach(folder -> mounts.set(folder, View.FRESH));
    showChosen(access);
    makeOwnFolders();
    showSystem();
    new InstalledTools(mounts, real(home), environment).showAll(program);
    guarded = new GuardedFiles(mounts, work, real(home));
    guarded.fixGit(access.write().stream().map(HostPaths::real).toList());
    guarded.fixPrograms(resources.programs());
    guarded.protect(resources, access.paths());
    for (Path socket : HostSockets.find(work)) {
      if (mounts.isVisible(socket) && !mounts.hasOwnView(socket) && !socket.startsWith(own)) {
        mounts.hide(socket);
      }
    }
    for (Path needed : List.of(own, LaunchScript.jar(), LaunchScript.javaHome())) {
      mounts.set(needed, View.READ_ONLY);
    }
    resources.published().forEach(file -> mounts.set(file, View.READ_ONLY));
  }

  /** The command's {@code $HOME}. */
  static Path home() {
    String value = System.getenv().getOrDefault("HOME", "");
    return Path.of(value.matches("/+[^/].*") ? value : "/home/postern");
  }

  public GuardedFiles guarded() {
    return guarded;
  }

  /** What would fail inside with an error that hides its cause. */
  List<String> hints() {
    List<String> lines = new ArrayList<>();
    // Without the rest of the work tree, git would take its files for deleted.
    String flags =
        flagFor("--show-toplevel", " --read ") + flagFor("--git-common-dir", " --write ");
    if (!flags.isEmpty()) {
      lines.add("the repository reaches outside the working folder; for git, add" + flags);
    }
    if (System.getProperty("user.name").equals("root") && !HostPaths.isOwn(work)) {
      lines.add("root has no privileges in the sandbox; to write here, run as the folder's owner");
    }
    return lines.stream().map(Printable::of).toList();
  }

  private String flagFor(String gitOption, String flag) {
    return GitSettings.locate(gitOption)
        .filter(folder -> !mounts.isVisible(folder) && !real(home).startsWith(folder))
        .map(folder -> flag + Shell.quote(folder.toString()))
        .orElse("");
  }

  /** Readies the private home, and gives bubblewrap's arguments. */
  List<String> prepare() throws IOException {
    List<String> arguments =
        new ArrayList<>(mounts.prepare(PrivateHome.open(real(home), homes, work)));
    Collections.addAll(arguments, "--chdir", work.toString());
    return arguments;
  }

  private void showChosen(Access access) throws Misconfigured {
    if (real(home).startsWith(work)
        && access.write().stream().noneMatch(path -> work.startsWith(real(path)))
        && access.read().stream().noneMatch(path -> work.equals(real(path)))) {
      throw new Misconfigured(
          "the working folder holds your home and all its secrets; work in a project's folder, or"
              + " add --write "
              + work);
    }
    choose("the working folder", work, View.WRITABLE);
    for (Path path : access.read()) {
      choose("--read", path, View.READ_ONLY);
    }
    for (Path path : access.write()) {
      choose("--write", path, View.WRITABLE);
    }
    for (Path path : access.paths()) {
      for (Path link : mounts.replaceableLinksOn(path)) {
        throw GuardedFiles.replaceable(link, path);
      }
    }
  }

  private void choose(String what, Path path, View view) throws Misconfigured {
    Path real = real(path);
    if (!Files.exists(real)) {
      throw new Misconfigured(what + " " + path + ": no such file or folder");
    }
    if (real.startsWith("/proc")
        || (mounts.hasOwnView(real) && mounts.viewOf(real) == View.FRESH)) {
      throw new Misconfigured(
          "%s %s: other programs keep sockets or keys there, so the sandbox has its own; use a folder within it"
              .formatted(what, path));
    }
    mounts.set(path, view);
  }

  private void makeOwnFolders() {
    String temporary = environment.getOrDefault("TMPDIR", "");
    if (temporary.startsWith("/") && !mounts.isWritable(real(Path.of(temporary)))) {
      makeFresh(Path.of(temporary));
    }
    String sockets = environment.getOrDefault("XDG_RUNTIME_DIR", "");
    if (sockets.startsWith("/")) {
      makeFresh(Path.of(sockets));
    }
    mounts.set(home, mounts.isVisible(real(home)) ? mounts.viewOf(real(home)) : View.PRIVATE_HOME);
  }

  private void makeFresh(Path folder) {
    if (Files.isDirectory(folder) && !mounts.hasOwnView(real(folder))) {
      mounts.set(folder, View.FRESH);
    }
  }

  /** Root has no capabilities in the sandbox, but still owns the machine's keys and passwords. */
  private void showSystem() throws IOException {
    List<Path> settings = existing(SYSTEM_SETTINGS).filter(f -> !mounts.isVisible(f)).toList();
    existing(SYSTEM).forEach(mounts::show);
    existing(List.of("/sys")).forEach(folder -> mounts.set(folder, View.READ_ONLY));
    if (Files.isWritable(Path.of("/proc/sys/kernel/core_pattern"))) {
      // The kernel checks only the user id there, and that file names a program that it runs.
      mounts.set(Path.of("/proc/sys"), View.READ_ONLY);
    }
    for (Path folder : settings) {
      HostPaths.walk(
          folder,
          Integer.MAX_VALUE,
          (path, attributes) -> {
            if (mounts.hasOwnView(path) && !path.equals(folder)) {
              return false;
            }
            if (attributes.isSymbolicLink() || isPublic(path) || !Files.isReadable(path)) {
              return true;
            }
            mounts.set(path, View.HIDDEN);
            return false;
          });
    }
  }

  private static boolean isPublic(Path path) {
    try {
      return Files.getPosixFilePermissions(path).contains(OTHERS_READ);
    } catch (IOException gone) {
      return true;
    }
  }

  private static Stream<Path> existing(List<String> paths) {
    return paths.stream().map(Path::of).filter(Files::exists);
  }
}
