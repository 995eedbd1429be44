package dev.postern.tools.audit.review;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.FileProblem;
import java.io.EOFException;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.FileVisitOption;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * One input: a file, a pipe, or stdin as {@code -}.
 *
 * @param file where its bytes are read: the path itself, or a copy of what came through a pipe
 */
record Source(Path path, Path file) {
  Source(Path path) {
    this(path, path);
  }

  boolean isStdin() {
    return path.toString().equals("-");
  }

  boolean canBeReadTwice() {
    return !file.toString().equals("-") && Files.isRegularFile(file);
  }

  String name() {
    return isStdin() ? "stdin" : Printable.of(path.toString());
  }

  InputStream open() throws IOException {
    if (canBeReadTwice() || !(isStdin() || Files.exists(path))) {
      return Files.newInputStream(file);
    }
    // Unlike a channel's stream, these can say what is available in a pipe.
    return isStdin() ? System.in : new FileInputStream(path.toFile());
  }

  /** Copies the input to a private file, which lasts until the command ends. */
  Path spool() throws Misconfigured {
    try (InputStream in = open()) {
      Path copy = Files.createTempFile("postern-audit", null);
      copy.toFile().deleteOnExit();
      try (OutputStream out = Files.newOutputStream(copy)) {
        in.transferTo(out);
      }
      return copy;
    } catch (IOException e) {
      throw unreadable(e);
    }
  }

  Misconfigured unreadable(IOException failure) {
    String why =
        failure instanceof EOFException ? "its gzip data is cut short" : FileProblem.why(failure);
    return new Misconfigured(name() + ": cannot read the audit log: " + Printable.of(why), failure);
  }

  /** A folder stands for the files below it that are named like logs. No file is given twice. */
  static List<Source> expand(List<Path> paths) throws Misconfigured {
    Map<Path, Source> sources = new LinkedHashMap<>();
    for (Path path : paths) {
      Source given = new Source(path);
      try {
        for (Path file :
            !given.isStdin() && Files.isDirectory(path) ? logsIn(path) : List.of(path)) {
          Source source = new Source(file);
          sources.putIfAbsent(source.canBeReadTwice() ? file.toRealPath() : file, source);
        }
      } catch (IOException e) {
        throw given.unreadable(e);
      }
    }
    return List.copyOf(sources.values());
  }

  private static List<Path> logsIn(Path folder) throws IOException, Misconfigured {
    Pattern named =
        Pattern.compile("(?i).*\\.(jsonl|ndjson|json|log|txt|gz)([.-].*)?|audit([.-][0-9].*)?");
    List<Path> logs = new ArrayList<>();
    Files.walkFileTree(
        folder,
        Set.of(FileVisitOption.FOLLOW_LINKS),
        Integer.MAX_VALUE,
        new SimpleFileVisitor<>() {
          @Override
          public FileVisitResult preVisitDirectory(Path inner, BasicFileAttributes attributes) {
            // A state folder keeps the homes of exec's commands, which could plant records there.
            return inner.endsWith("homes") && Files.exists(inner.resolveSibling("ca.crt"))
                ? FileVisitResult.SKIP_SUBTREE
                : FileVisitResult.CONTINUE;
          }

          @Override
          public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
            if (attributes.isRegularFile()
                && named.matcher(String.valueOf(file.getFileName())).matches()) {
              logs.add(file);
            }
            return FileVisitResult.CONTINUE;
          }
        });
    if (logs.isEmpty()) {
      throw new Misconfigured(
          Printable.of(folder.toString())
              + ": no file here is named like a log (*.jsonl, *.log, *.gz); name the files themselves");
    }
    return logs.stream().sorted().toList();
  }
}
