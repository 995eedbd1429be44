package dev.postern.engine.state;

import java.io.File;
import java.nio.file.Path;

/** How much room a file system has. */
public final class Disk {
  private Disk() {}

  /** Where this file or folder is. {@code Long.MAX_VALUE} if the file system does not tell. */
  public static long freeBytes(Path path) {
    File file = path.toFile();
    long free = file.getUsableSpace();
    return free == 0 && file.getTotalSpace() == 0 ? Long.MAX_VALUE : free;
  }
}
