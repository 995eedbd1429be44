package dev.postern.export;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;

/** Repeats the log on stdout, for {@code kubectl logs} and the like. */
public final class StdoutExporter implements AuditExporter {
  /** Not {@code System.out}, which hides failures. */
  private final OutputStream out = new FileOutputStream(FileDescriptor.out);

  /** A write for each line, so that a diagnostic on the same pipe seldom lands inside one. */
  @Override
  public void export(List<String> lines) throws IOException {
    for (String line : lines) {
      out.write((line + "\n").getBytes(ISO_8859_1));
    }
  }
}
