package dev.postern.app.cli;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.toolenv.Shell;
import dev.postern.tools.policy.starter.Machine;
import dev.postern.tools.policy.starter.StarterPolicy;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "init",
    description = "Draft a policy from the registries that npm, pip, Maven, Go, cargo and apt use.")
final class PolicyInitCommand implements Callable<Integer> {
  @Option(names = "--out", paramLabel = "FILE", description = "Write a new file, not to stdout.")
  private @Nullable Path out;

  @Override
  public Integer call() throws Misconfigured {
    String draft = StarterPolicy.draft(Machine.current());
    if (out == null) {
      System.out.print(draft);
      return 0;
    }
    try {
      Files.writeString(out, draft, StandardOpenOption.CREATE_NEW);
    } catch (FileAlreadyExistsException e) {
      throw new Misconfigured(out + ": it exists, and was left as it is (name a new file)", e);
    } catch (IOException e) {
      throw new Misconfigured(
          out + ": cannot be written (check that its folder exists and is writable)", e);
    }
    System.err.println(
        "Wrote "
            + out
            + ". Read it, then run: postern policy check "
            + Shell.quote(out.toString()));
    return 0;
  }
}
