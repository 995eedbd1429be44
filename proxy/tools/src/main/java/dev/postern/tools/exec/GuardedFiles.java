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
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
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
  private final Mounts mounts;
  private final Path work;
  private final Path home;
  private final List<FileIdentity> hidden = new ArrayList<>();
  private final List<FileIdentity> fixed = new ArrayList<>();
  private final List<Path> gitRedirects = new ArrayList<>();

  GuardedFiles(Mounts mounts, Path work, Path home) {
    this.mounts = mounts;
    this.work = work;
    this.home = home;
  }

  static Misconfigured replaceable(Path link) {
    return new Misconfigured(
        Printable.of(link.toString())
            + " is a symbolic link that the command could replace; give the real path");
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
  List<String> afterRun() throws IOException {
    List<String> lines = new ArrayList<>();
    for (Path redirect : gitRedirects) {
      if (Files.exists(redirect, NOFOLLOW_LINKS)) {
        Path aside = redirect.resolveSibling("commondir.disabled-" + UUID.randomUUID());
        // The command may have closed the folder to writes.
        boolean unused = parent(redirect).toFile().setWritable(true);
        Files.move(redirect, aside);
        lines.add("the command pointed git at other hooks and config; moved that to " + aside);
      }
    }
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
    GitSettings git = new GitSettings(work, written);
    git.redirects().stream()
        .filter(file -> mounts.isWritable(real(file)))
        .forEach(gitRedirects::add);
    for (Path path : Stream.concat(git.hookFolders().stream(), git.files().stream()).toList()) {
      Path real = real(path);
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
        Files.createDirectories(git.hookFolders().contains(path) ? real : parent(real));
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
  void protect(ProtectedResources resources, Stream<Path> chosen) throws Misconfigured {
    Set<Path> secrets =
        resources.secrets().stream().map(HostPaths::real).collect(toCollection(TreeSet::new));
    for (Path path : Stream.concat(Stream.of(work), chosen).toList()) {
      if (secrets.stream().anyMatch(real(path)::startsWith)) {
        throw new Misconfigured(
            path + " holds Postern's own secrets, so the command cannot have it");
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
      for (Path link : mounts.replaceableLinksOn(path)) {
        throw replaceable(link);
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
