package dev.postern.tools.exec;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.Stream;

/** Looks at the host's files. What Postern's user cannot read, the command cannot either. */
final class HostPaths {
  private HostPaths() {}

  /** The path with its links resolved, as far as it exists. */
  static Path real(Path path) {
    try {
      return path.toRealPath();
    } catch (IOException missing) {
      Path absolute = path.toAbsolutePath();
      return real(parent(absolute)).resolve(name(absolute)).normalize();
    }
  }

  /** The root is its own parent. */
  static Path parent(Path absolute) {
    return requireNonNullElse(absolute.getParent(), absolute);
  }

  static String name(Path path) {
    return requireNonNullElse(path.getFileName(), path).toString();
  }

  /** Each symbolic link that opening the path follows, named by its real folder. */
  static Set<Path> linksOn(Path path) {
    Set<Path> found = new LinkedHashSet<>();
    addLinks(path.toAbsolutePath(), found);
    return found;
  }

  private static void addLinks(Path path, Set<Path> found) {
    for (Path step = path; step != null; step = step.getParent()) {
      try {
        Path target = Files.readSymbolicLink(step);
        Path link = real(parent(step)).resolve(step.getFileName());
        if (found.add(link)) {
          addLinks(link.resolveSibling(target), found);
        }
      } catch (IOException notALink) {
        // An ordinary step.
      }
    }
  }

  /** The folders of {@code PATH}. */
  static List<Path> searchPath() {
    return Stream.of(System.getenv().getOrDefault("PATH", "").split(":", -1))
        .map(entry -> Path.of(entry).toAbsolutePath())
        .toList();
  }

  /** Whether it is a folder that Postern cannot look into, but that a command could open again. */
  static boolean isLocked(Path folder) {
    return Files.isDirectory(folder)
        && !(Files.isReadable(folder) && Files.isExecutable(folder))
        && isOwn(folder);
  }

  static boolean isOwn(Path path) {
    try {
      return Files.getAttribute(path, "unix:uid")
          .equals(Files.getAttribute(Path.of("/proc/self"), "unix:uid"));
    } catch (IOException gone) {
      return false;
    }
  }

  static List<Path> list(Path folder) {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.sorted().toList();
    } catch (IOException | UncheckedIOException unreadable) {
      return List.of();
    }
  }

  /** Follows no link. The visitor returns whether to enter a folder. */
  static void walk(Path folder, int depth, BiPredicate<Path, BasicFileAttributes> visitor)
      throws IOException {
    Files.walkFileTree(
        folder,
        Set.of(),
        depth,
        new SimpleFileVisitor<>() {
          @Override
          public FileVisitResult preVisitDirectory(Path path, BasicFileAttributes attributes) {
            return visitFile(path, attributes);
          }

          @Override
          public FileVisitResult visitFile(Path path, BasicFileAttributes attributes) {
            return visitor.test(path, attributes)
                ? FileVisitResult.CONTINUE
                : FileVisitResult.SKIP_SUBTREE;
          }

          @Override
          public FileVisitResult visitFileFailed(Path path, IOException unreadable)
              throws IOException {
            if (isLocked(path)) {
              visitFile(path, Files.readAttributes(path, BasicFileAttributes.class));
            }
            return FileVisitResult.CONTINUE;
          }
        });
  }
}
