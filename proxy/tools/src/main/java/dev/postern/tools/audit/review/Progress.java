package dev.postern.tools.audit.review;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** A line on a terminal that counts what has been read, and is gone at the end. */
final class Progress implements AutoCloseable {
  private static final long PAUSE_NANOS = 250_000_000;

  private final boolean wanted;
  private long drawnAt = System.nanoTime();
  private boolean drawn;
  private long lines;

  Progress(boolean wanted) {
    this.wanted = wanted && stderrIsTerminal();
  }

  @SuppressWarnings("SystemConsoleNull")
  private static boolean stderrIsTerminal() {
    try {
      String device = Files.readSymbolicLink(Path.of("/proc/self/fd/2")).toString();
      return device.startsWith("/dev/pts/") || device.startsWith("/dev/tty");
    } catch (IOException e) {
      // From Java 22 to 24 there is a console even with no terminal.
      int java = Runtime.version().feature();
      return (java < 22 || java > 24) && System.console() != null;
    }
  }

  void line(Source source) {
    if (++lines % 1024 == 0 && wanted && System.nanoTime() - drawnAt > PAUSE_NANOS) {
      String name = source.name();
      System.err.printf(
          Locale.ROOT,
          "\rpostern: %,d lines read, in %s\033[K",
          lines,
          name.substring(Math.max(0, name.length() - 36)));
      drawnAt = System.nanoTime();
      drawn = true;
    }
  }

  @Override
  public void close() {
    if (drawn) {
      System.err.print("\r\033[K");
      System.err.flush();
    }
  }
}
