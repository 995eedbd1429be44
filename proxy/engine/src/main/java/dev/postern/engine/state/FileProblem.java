package dev.postern.engine.state;

import dev.postern.core.refusal.Misconfigured;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Puts an I/O failure into words: the JDK's message is often just the path again. */
public final class FileProblem {
  private FileProblem() {}

  /** Reads as "FILE: cannot ACTION: WHY". */
  public static Misconfigured of(Path file, String action, IOException failure) {
    return new Misconfigured(file + ": cannot " + action + ": " + why(failure), failure);
  }

  public static String why(IOException failure) {
    if (failure instanceof NoSuchFileException) {
      return "no such file or folder";
    }
    if (failure instanceof AccessDeniedException) {
      return "permission denied";
    }
    if (failure instanceof FileAlreadyExistsException) {
      return "a file is in the way";
    }
    String reason = failure instanceof FileSystemException e ? e.getReason() : failure.getMessage();
    return reason != null ? reason : failure.getClass().getSimpleName();
  }
}
