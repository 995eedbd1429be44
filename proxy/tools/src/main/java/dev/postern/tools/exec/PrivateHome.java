package dev.postern.tools.exec;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.postern.core.net.Sha256;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;

/**
 * The command's home folder. It stands at the real home's path, so that tools installed there keep
 * their paths. An earlier command wrote its content, so no link in it is followed.
 *
 * @param path where the command sees it
 * @param storage where the host keeps it
 */
record PrivateHome(Path path, Path storage) {
  /** Each working folder has a home of its own among {@code homes}. */
  static PrivateHome open(Path path, Path homes, Path work) throws IOException {
    String label = HostPaths.name(work).replaceAll("[^\\w-]", "").replaceFirst("(.{40}).*", "$1");
    Path storage =
        homes.resolve(label + "-" + Sha256.hex(work.toString().getBytes(UTF_8)).substring(0, 32));
    Files.createDirectories(
        storage,
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    return new PrivateHome(path, storage.toRealPath());
  }

  /** Bubblewrap would make it too, but would follow a planted link out to the host. */
  void makeMountPoint(Path hostPath) throws IOException {
    make(stored(hostPath), !Files.exists(hostPath) || Files.isDirectory(hostPath));
  }

  void makeLink(Path link, Path target) throws IOException {
    Path stored = stored(link);
    if (!Files.isSymbolicLink(stored) || !Files.readSymbolicLink(stored).equals(target)) {
      removeIfEmpty(stored);
      try {
        Files.createSymbolicLink(stored, target);
      } catch (FileAlreadyExistsException taken) {
        // By the command's own file, or by a run that is starting beside this one.
      }
    }
  }

  /** Where the path is kept, below folders that are no links. */
  private Path stored(Path inside) throws IOException {
    Path stored = storage;
    for (Path step : path.relativize(inside)) {
      make(stored, true);
      stored = stored.resolve(step);
    }
    return stored;
  }

  private static void make(Path stored, boolean folder) throws IOException {
    if (is(stored, folder)) {
      return;
    }
    removeIfEmpty(stored);
    try {
      if (folder) {
        Files.createDirectory(stored);
      } else {
        Files.createFile(stored);
      }
    } catch (FileAlreadyExistsException taken) {
      if (!is(stored, folder)) {
        throw taken;
      }
    }
  }

  private static boolean is(Path stored, boolean folder) {
    return folder
        ? Files.isDirectory(stored, NOFOLLOW_LINKS)
        : Files.isRegularFile(stored, NOFOLLOW_LINKS);
  }

  /** Removes a link, or what is left of an earlier mount point, but none of the command's data. */
  private static void removeIfEmpty(Path stored) throws IOException {
    if (Files.isSymbolicLink(stored)
        || (is(stored, false) && Files.size(stored) == 0)
        || (is(stored, true) && HostPaths.list(stored).isEmpty())) {
      Files.deleteIfExists(stored);
    }
  }
}
