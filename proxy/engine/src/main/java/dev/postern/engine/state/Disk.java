package dev.postern.engine.state;

import java.io.File;
import java.nio.file.Path;

/** How much room a file system has. */
public final class Disk {
  private Disk() {}

  /** The usable bytes of this path's file system, or {@code Long.MAX_VALUE} if unknown. */
  public static long freeBytes(Path path) {
    File file = path.toFile();
    long free = file.getUsableSpace();
    return free == 0 && file.getTotalSpace() == 0 ? Long.MAX_VALUE : free;
  }
}
