package dev.postern.app.cli;

import dev.postern.tools.exec.Access;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The options of {@code exec} that give the command more of the user's files and variables. */
final class AccessOptions {
  @Option(names = "--read", paramLabel = "PATH", description = "Let the command read this.")
  private List<Path> read = new ArrayList<>();

  @Option(names = "--write", paramLabel = "PATH", description = "Let it read and write this.")
  private List<Path> write = new ArrayList<>();

  @Option(
      names = "--env",
      paramLabel = "NAME",
      converter = VariableName.class,
      description = "Pass on this variable, though it looks like a secret.")
  private List<String> variables = new ArrayList<>();

  boolean namesPaths() {
    return !read.isEmpty() || !write.isEmpty();
  }

  Access chosen() {
    return new Access(read, write, Set.copyOf(variables));
  }

  /** The error message does not repeat the text, which may hold the secret. */
  static final class VariableName implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      if (text.isEmpty() || text.contains("=")) {
        throw new TypeConversionException("give only the name, and export the variable first");
      }
      return text;
    }
  }
}
