package dev.postern.app.cli;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.audit.review.Listing;
import java.util.concurrent.Callable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "show", description = "List requests, one a line.")
final class AuditShowCommand implements Callable<Integer> {
  @Mixin AuditOptions options = new AuditOptions();
  @ArgGroup AuditFormat format = new AuditFormat();

  @Option(
      names = {"-f", "--follow"},
      description = "Go on as the log grows and rotates.")
  boolean follow;

  @Override
  public Integer call() throws Misconfigured, InterruptedException {
    AuditOutput.print(
        out -> {
          Listing listing = new Listing(options.input(), format.chosen(), out::line);
          if (follow) {
            listing.follow(out::flush);
          } else {
            listing.print();
          }
        });
    return 0;
  }
}
