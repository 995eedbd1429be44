package dev.postern.app.cli;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.audit.review.Summary;
import java.util.concurrent.Callable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

@Command(
    name = "summary",
    description = "Count requests by client, template, host, credential and reason.")
final class AuditSummaryCommand implements Callable<Integer> {
  @Mixin AuditOptions options = new AuditOptions();
  @ArgGroup AuditFormat format = new AuditFormat();

  @Option(
      names = "--top",
      paramLabel = "N",
      converter = Rows.class,
      description = "Rows in each group: 10 unless given, 0 for all.")
  int top = 10;

  @Override
  public Integer call() throws Misconfigured, InterruptedException {
    Summary summary = Summary.of(options.input());
    AuditOutput.print(
        out -> summary.print(format.chosen(), top == 0 ? Integer.MAX_VALUE : top, out::line));
    return 0;
  }

  static final class Rows implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
      if (!text.matches("\\d{1,9}")) {
        throw new TypeConversionException("'" + text + "' is not a number of rows");
      }
      return Integer.valueOf(text);
    }
  }
}
