package dev.postern.app.training;

import dev.postern.tools.exec.LaunchScript;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Collections;
import java.util.regex.Pattern;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * Unpacks the jar's libraries for Linux. Each would otherwise be unpacked in every run, into a
 * folder that must be both writable and executable.
 */
public final class NativeLibraries {
  private NativeLibraries() {}

  /** Takes the folder to fill, and the processor as Debian names it. */
  public static void main(String[] args) throws IOException {
    unpack(Path.of(args[0]), args[1]);
  }

  static void unpack(Path folder, String processor) throws IOException {
    // Netty, Brotli and zstd each spell it their own way.
    String spellings =
        switch (processor) {
          case "amd64" -> "x86_64|amd64";
          case "arm64", "aarch64" -> "aarch_?64";
          default -> Pattern.quote(processor);
        };
    Pattern wanted = Pattern.compile(".*(" + spellings + ").*\\.so");
    Files.createDirectories(folder);
    try (ZipFile jar = new ZipFile(LaunchScript.jar().toFile())) {
      for (ZipEntry entry : Collections.list(jar.entries())) {
        if (wanted.matcher(entry.getName()).matches()) {
          // Renamed into place: half a library would crash the JVM, and a running proxy keeps the
          // old one.
          Path file = folder.resolve(new File(entry.getName()).getName());
          Path draft = Path.of(file + ".new");
          Files.copy(jar.getInputStream(entry), draft, StandardCopyOption.REPLACE_EXISTING);
          Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        }
      }
    }
  }
}
