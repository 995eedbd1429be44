package dev.postern.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.FileProblem;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import org.jspecify.annotations.Nullable;

/** Keeps the failure that {@code System.out} hides, so that half a result is never a success. */
final class Stdout extends OutputStream {
  private final OutputStream out = new FileOutputStream(FileDescriptor.out);
  private @Nullable IOException failure;

  private Stdout() {}

  static Stdout install() {
    Stdout stdout = new Stdout();
    System.setOut(new PrintStream(stdout, true, UTF_8));
    return stdout;
  }

  /** A closed pipe is no error; a full disk is. */
  static void judge(IOException failure) throws Misconfigured {
    String why = FileProblem.why(failure);
    if (!why.contains("pipe")) {
      throw new Misconfigured("cannot write to stdout: " + why, failure);
    }
  }

  void check() throws Misconfigured {
    if (failure != null) {
      judge(failure);
    }
  }

  @Override
  public void write(int b) {
    write(new byte[] {(byte) b}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    try {
      out.write(bytes, offset, length);
    } catch (IOException e) {
      failure = e;
    }
  }
}
