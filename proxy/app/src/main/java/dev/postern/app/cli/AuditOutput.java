package dev.postern.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.refusal.Misconfigured;
import java.io.BufferedWriter;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.util.Objects;

/** Buffered stdout for long results, which ends the command when nobody reads any more. */
final class AuditOutput {
  private final Writer out =
      new BufferedWriter(
          new OutputStreamWriter(new FileOutputStream(FileDescriptor.out), UTF_8), 1 << 16);

  interface Printer {
    void printTo(AuditOutput out) throws Misconfigured, InterruptedException;
  }

  static void print(Printer printer) throws Misconfigured, InterruptedException {
    AuditOutput output = new AuditOutput();
    try {
      try {
        printer.printTo(output);
      } finally {
        output.flush();
      }
    } catch (UncheckedIOException e) {
      Stdout.judge(Objects.requireNonNull(e.getCause()));
    }
  }

  void line(String text) {
    try {
      out.append(text).append('\n');
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void flush() {
    try {
      out.flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
