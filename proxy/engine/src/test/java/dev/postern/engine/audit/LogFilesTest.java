package dev.postern.engine.audit;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class LogFilesTest {
  /** Each step writes a piece of a line, rotates, or lets a reader with a stale listing go on. */
  @Property(seed = "16", tries = 100)
  void readerGetsEachLineOnceAndInOrder(
      @ForAll @Size(max = 80) List<@IntRange(max = 5) Integer> steps) throws IOException {
    Path folder = Files.createTempDirectory(Path.of("target"), "log");
    Path log = Files.createFile(folder.resolve("audit.jsonl"));
    LogFiles files = new LogFiles(() -> List.of(log));
    StringBuilder written = new StringBuilder();
    StringBuilder read = new StringBuilder();
    Map<String, Long> offsets = new HashMap<>();
    List<LogFiles.Part> listed = List.of();
    int rotations = 0;

    for (int step : steps) {
      boolean midLine = !written.isEmpty() && written.charAt(written.length() - 1) != '\n';
      if (step == 0 && !midLine) {
        Files.move(log, Path.of(log + ".%06d".formatted(++rotations)));
        Files.createFile(log);
      } else if (step == 1) {
        listed = files.parts();
      } else if (step == 2) {
        readOn(listed, offsets, read);
      } else {
        String piece = midLine ? "end\n" : written.length() + "x".repeat(110);
        written.append(piece);
        Files.writeString(log, piece, StandardOpenOption.APPEND);
      }
    }
    readOn(files.parts(), offsets, read);

    assertThat(read.toString()).isEqualTo(written.substring(0, written.lastIndexOf("\n") + 1));
  }

  private static void readOn(
      List<LogFiles.Part> parts, Map<String, Long> offsets, StringBuilder read) throws IOException {
    for (LogFiles.Part part : parts) {
      String lines;
      do {
        lines = part.lines(offsets.getOrDefault(part.id(), 0L), 300);
        read.append(lines);
        offsets.merge(part.id(), (long) lines.length(), Long::sum);
      } while (!lines.isEmpty());
    }
  }
}
