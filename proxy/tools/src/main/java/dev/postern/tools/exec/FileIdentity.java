package dev.postern.tools.exec;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Tells whether a path still names the file that it named at first. */
final class FileIdentity {
  private final Path path;
  private final @Nullable Object key;

  /** Open until Postern exits, or a later file could be given the same inode number. */
  @SuppressWarnings("unused")
  private final @Nullable FileChannel held;

  FileIdentity(Path path) {
    this.path = path;
    held = open(path);
    key = keyOf(path);
  }

  Path path() {
    return path;
  }

  /** A file that is only gone is not replaced yet. */
  boolean isReplaced() {
    Object now = keyOf(path);
    return now != null && !Objects.equals(now, key);
  }

  private static @Nullable FileChannel open(Path path) {
    try {
      // Opening a pipe would wait for its writer.
      return Files.isRegularFile(path) || Files.isDirectory(path) ? FileChannel.open(path) : null;
    } catch (IOException unreadable) {
      return null;
    }
  }

  private static @Nullable Object keyOf(Path path) {
    try {
      return Files.readAttributes(path, BasicFileAttributes.class, NOFOLLOW_LINKS).fileKey();
    } catch (IOException missing) {
      return null;
    }
  }
}
