package dev.postern.app.cli;

import dev.postern.tools.policy.lint.Check;
import dev.postern.tools.policy.lint.CheckFormat;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;

@Command(name = "check", description = "Validate and lint policies, and run their own tests.")
final class PolicyCheckCommand implements Callable<Integer> {
  @Parameters(
      arity = "1..*",
      paramLabel = "FILE|DIR",
      description = "Policies, or folders of them.")
  private List<Path> paths = List.of();

  @Option(names = "--strict", description = "Fail on warnings too.")
  private boolean strict;

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      converter = Formats.class,
      description = "text (the default), json, or github to annotate a pull request.")
  private CheckFormat format = CheckFormat.TEXT;

  @Option(names = "--json", description = "The same as --format json.")
  private boolean json;

  @Mixin private final BaseOption base = new BaseOption();

  @Override
  public Integer call() {
    Check check = Check.of(paths, base.name, Instant.now());
    System.out.print((json ? CheckFormat.JSON : format).render(check, strict));
    return check.passes(strict) ? 0 : 1;
  }

  static final class Formats implements ITypeConverter<CheckFormat> {
    @Override
    public CheckFormat convert(String text) {
      for (CheckFormat format : CheckFormat.values()) {
        if (format.name().equalsIgnoreCase(text)) {
          return format;
        }
      }
      throw new TypeConversionException("write text, json or github");
    }
  }
}
