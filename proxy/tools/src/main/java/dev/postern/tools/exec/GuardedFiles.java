package dev.postern.tools.exec;

import static dev.postern.tools.exec.HostPaths.parent;
import static dev.postern.tools.exec.HostPaths.real;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.stream.Collectors.toCollection;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.audit.review.Printable;
import dev.postern.tools.exec.Mounts.View;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * Guards the files that must stay hidden or read-only although they lie in a folder that the
 * command sees. The kernel drops such a mount when its file is replaced from outside.
 */
public final class GuardedFiles {
  /** What the launcher and {@code exec} look for on PATH. */
  private static final List<String> OWN_PROGRAMS =
      List.of(
          "postern",
          "bash",
          "dirname",
          "readlink",
          "find",
          "flock",
          "java",
          "bwrap",
          "git",
          "env",
          "mkdir",
          "rm",
          "touch",
          "perl",
          "mvn");

  private final Mounts mounts;
  private final Path work;
  private final Path home;
  private final List<FileIdentity> hidden = new ArrayList<>();
  private final List<FileIdentity> fixed = new ArrayList<>();
  private final List<Path> forbidden = new ArrayList<>();

  /** Links to programs that the command could replace, and where each leads. */
  private final Map<Path, Path> links = new HashMap<>();

  GuardedFiles(Mounts mounts, Path work, Path home) {
    this.mounts = mounts;
    this.work = work;
    this.home = home;
  }

  static Misconfigured replaceable(Path link, Path path) {
    return new Misconfigured(
        Printable.of(
            "%s is a symbolic link that the command could replace; name %s by its real path, %s"
                .formatted(link, path, real(path))));
  }

  /** Whether the running command can read the file, or put another in its place. */
  public boolean commandCanRead(Path file) {
    return mounts.isVisible(real(file)) || !mounts.replaceableLinksOn(file).isEmpty();
  }

  /** Whether the running command can have written what the file now holds. */
  public boolean commandCanChange(Path file) {
    Path real = real(file);
    return mounts.isWritable(real)
        || !mounts.replaceableLinksOn(file).isEmpty()
        || fixed.stream()
            .filter(
                guard ->
                    Stream.concat(Stream.of(real), HostPaths.linksOn(file).stream())
                        .anyMatch(step -> step.startsWith(guard.path())))
            .anyMatch(FileIdentity::isReplaced);
  }

  /** A secret that no mount covers any more. */
  Optional<Path> exposedSecret() {
    return hidden.stream().filter(FileIdentity::isReplaced).map(FileIdentity::path).findFirst();
  }

  /** Undoes what no mount could prevent, and says which files need a look. */
  List<String> afterRun() {
    List<String> lines = new ArrayList<>();
    for (Path file : forbidden) {
      if (isNew(file) || HostPaths.isLocked(parent(file))) {
        moveAside(file, lines);
      }
    }
    links.forEach(
        (link, target) -> {
          if (!real(link).equals(target)) {
            moveAside(link, lines);
          }
        });
    for (FileIdentity guard : fixed) {
      if (guard.isReplaced()) {
        lines.add(
            guard.path() + " was replaced during the run, so the command could write it; check it");
      }
    }
    return lines.stream().map(Printable::of).toList();
  }

  /** A path that {@code --write} names exactly is left to the command. */
  void fixGit(List<Path> written) throws IOException, Misconfigured {
    GitSettings git = new GitSettings(work, written, mounts::isWritable);
    git.redirects().forEach(this::forbid);
    for (Path path : Stream.concat(git.folders().stream(), git.files().stream()).toList()) {
      Path real = real(path);
      requireOpen(real);
      if (written.contains(real)) {
        // A file that is a mount point cannot be replaced, which is how git writes its config.
        mounts.unsetIfInherited(real);
        continue;
      }
      for (Path link : mounts.replaceableLinksOn(path)) {
        throw new Misconfigured(
            Printable.of(
                "%s is a symbolic link that the command could point at hooks or config of its own; replace it, or add --write %s"
                    .formatted(link, real)));
      }
      if (mounts.isWritable(real) && !Files.exists(real) && Files.isWritable(existing(real))) {
        Files.createDirectories(git.folders().contains(path) ? real : parent(real));
        if (!Files.exists(real)) {
          Files.createFile(real);
        }
      }
      if (!real.equals(work)) {
        fix(real);
      }
    }
  }

  /** {@code chosen} are the paths of the user's flags. */
  void protect(ProtectedResources resources, List<Path> chosen) throws Misconfigured {
    Set<Path> secrets =
        resources.secrets().stream().map(HostPaths::real).collect(toCollection(TreeSet::new));
    for (Path path : Stream.concat(Stream.of(work), chosen.stream()).toList()) {
      if (secrets.stream().anyMatch(real(path)::startsWith)) {
        throw new Misconfigured(
            path + " holds Postern's own secrets, so the command cannot have it");
      }
    }
    for (Path path : resources.fixed()) {
      if (!Files.exists(path) && mounts.isWritable(real(path))) {
        throw new Misconfigured(
            Printable.of(
                path
                    + " does not exist, and the command could put its own there; create it, or correct its name"));
      }
    }
    resources.fixed().stream().map(HostPaths::real).sorted().forEach(this::fix);
    for (Path secret : secrets) {
      if (mounts.isVisible(secret)) {
        hide(secret, secrets);
      }
    }
    for (Path path :
        Stream.concat(resources.secrets().stream(), resources.fixed().stream()).toList()) {
      requireOpen(real(path));
      for (Path link : mounts.replaceableLinksOn(path)) {
        throw replaceable(link, path);
      }
    }
  }

  /** The next {@code exec} runs these unconfined, from wherever PATH finds them first. */
  void fixPrograms(List<String> configured) {
    List<String> names = Stream.concat(OWN_PROGRAMS.stream(), configured.stream()).toList();
    for (Path folder : HostPaths.searchPath()) {
      for (String name : names) {
        Path program = real(folder).resolve(name);
        forbid(program);
        if (Files.isRegularFile(program)) {
          fix(real(program));
        }
        if (Files.isSymbolicLink(program) && !mounts.replaceableLinksOn(program).isEmpty()) {
          links.put(program, real(program));
        }
      }
    }
  }

  /** No mount can stop a new file, so it is undone after the run. */
  private void forbid(Path file) {
    if (mounts.isWritable(real(file)) && !Files.exists(file, NOFOLLOW_LINKS)) {
      forbidden.add(file);
    }
  }

  /** A folder of such a name is harmless. */
  private static boolean isNew(Path file) {
    return Files.exists(file, NOFOLLOW_LINKS) && !Files.isDirectory(file, NOFOLLOW_LINKS);
  }

  private static void moveAside(Path file, List<String> lines) {
    Path aside = file.resolveSibling(HostPaths.name(file) + ".disabled-" + UUID.randomUUID());
    try {
      if (!real(parent(file)).equals(parent(file))) {
        throw new NotDirectoryException("the command has put a link on the way");
      }
      // The command may have closed the folder.
      Set<PosixFilePermission> mode = Files.getPosixFilePermissions(parent(file));
      mode.addAll(PosixFilePermissions.fromString("rwx------"));
      Files.setPosixFilePermissions(parent(file), mode);
      if (isNew(file)) {
        Files.move(file, aside);
        lines.add("a new file would have run code outside the sandbox, and is now " + aside);
      }
    } catch (IOException e) {
      lines.add(file + " is new, and would run outside the sandbox; check it");
    }
  }

  private void requireOpen(Path real) throws Misconfigured {
    for (Path up = real; up != null; up = up.getParent()) {
      if (mounts.isWritable(up) && HostPaths.isLocked(up)) {
        throw new Misconfigured(
            Printable.of(up + " cannot be read, so nothing in it can be guarded; chmod u+rx it"));
      }
    }
  }

  private void fix(Path real) {
    if (mounts.isWritable(real)) {
      fixed.add(new FileIdentity(real));
      if (Files.exists(real)) {
        mounts.set(real, View.READ_ONLY);
      }
    }
  }

  /** A folder of nothing but secrets is hidden whole, which covers a file's replacement too. */
  private void hide(Path secret, Set<Path> secrets) {
    Path folder = parent(secret);
    boolean whole =
        Files.isRegularFile(secret)
            && !folder.equals(work)
            && !folder.equals(home)
            && secrets.containsAll(HostPaths.list(folder))
            && Files.isReadable(folder);
    Path covered = whole ? folder : secret;
    hidden.add(new FileIdentity(covered));
    if (Files.exists(covered)) {
      mounts.hide(covered);
    }
  }

  private static Path existing(Path path) {
    return Files.exists(path) ? path : existing(parent(path));
  }
}
