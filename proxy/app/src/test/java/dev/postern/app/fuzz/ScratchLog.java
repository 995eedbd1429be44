package dev.postern.app.fuzz;

import dev.postern.tools.audit.review.AuditInput;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A log file for the audit commands to read, in a folder that goes when the JVM ends. */
final class ScratchLog {
  final Path folder;

  ScratchLog() {
    try {
      folder = Files.createTempDirectory("postern-fuzz");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Runtime.getRuntime().addShutdownHook(new Thread(this::delete));
  }

  AuditInput holding(byte[] bytes) throws IOException {
    return AuditInput.of(List.of(Files.write(folder.resolve("input.jsonl"), bytes)));
  }

  private void delete() {
    try (Stream<Path> files = Files.walk(folder)) {
      files.sorted((a, b) -> b.compareTo(a)).forEach(file -> file.toFile().delete());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
