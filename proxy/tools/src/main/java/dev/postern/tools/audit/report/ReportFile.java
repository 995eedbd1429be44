package dev.postern.tools.audit.report;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.FileProblem;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;

/** Where a report goes. It replaces only an earlier report or an empty file, and all at once. */
public final class ReportFile {
  private static final int HEAD_BYTES = 1024;

  private final Path file;

  private ReportFile(Path file) {
    this.file = file;
  }

  /** Checks the path now, so that a mistake is caught before a long read. */
  public static ReportFile at(Path out, List<Path> inputs) throws Misconfigured {
    try {
      Path file = out.toAbsolutePath();
      if (Files.exists(out)) {
        checkReplaceable(out, inputs);
        file = out.toRealPath();
      }
      Files.delete(draftBeside(file));
      return new ReportFile(file);
    } catch (IOException e) {
      throw FileProblem.of(out, "write it", e);
    }
  }

  /** Content counts too, since a log that arrives through a pipe has no name to compare. */
  private static void checkReplaceable(Path out, List<Path> inputs)
      throws IOException, Misconfigured {
    if (!Files.isRegularFile(out)) {
      throw new Misconfigured(out + " is not a plain file; give --out a name such as report.html");
    }
    String head;
    try (InputStream in = Files.newInputStream(out)) {
      head = new String(in.readNBytes(HEAD_BYTES), ISO_8859_1);
    }
    boolean isReport =
        head.startsWith("<!doctype html>") && head.contains("<title>Postern audit report</title>");
    for (Path input : inputs) {
      if (Files.exists(input)
          && (Files.isSameFile(input, out)
              || (!isReport && Files.isDirectory(input) && isInside(out, input)))) {
        throw new Misconfigured(out + " is among the inputs; give --out another name");
      }
    }
    if (!isReport && !head.isEmpty()) {
      throw new Misconfigured(
          out + " exists and is not an earlier report; remove it, or give --out another name");
    }
  }

  private static boolean isInside(Path file, Path folder) throws IOException {
    return file.toRealPath().startsWith(folder.toRealPath());
  }

  /** The report gets the audit log's file mode, since it is as sensitive. */
  public void write(Report report) throws Misconfigured {
    try {
      Path draft = draftBeside(file);
      try {
        try (FileOutputStream out = new FileOutputStream(draft.toFile())) {
          report.writeTo(out);
          out.getFD().sync();
        }
        Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rw-r-----"));
        Files.move(draft, file, ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(draft);
      }
    } catch (IOException e) {
      throw FileProblem.of(file, "write it", e);
    }
  }

  private static Path draftBeside(Path file) throws IOException {
    return Files.createTempFile(file.resolveSibling("."), ".postern-report", ".tmp");
  }
}
