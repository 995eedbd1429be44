package dev.postern.app.cli;

import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicyLoader;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.substrate.EgressPolicy;
import java.nio.file.Path;
import java.time.Instant;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "substrate",
    description = "Print a policy's hosts as an Agent Substrate egress policy, for an actor's DNS.",
    footer = "%nWhat Substrate cannot express is listed on stderr.")
final class PolicySubstrateCommand implements Callable<Integer> {
  @Parameters(index = "0", paramLabel = "FILE|DIR", description = "The policy.")
  private Path file = Path.of("");

  @Option(
      names = "--atespace",
      required = true,
      paramLabel = "NAME",
      description = "The actor's atespace.")
  private String atespace = "";

  @Option(names = "--name", paramLabel = "NAME", description = "Which of a folder's policies.")
  private @Nullable String name;

  @Mixin private final BaseOption base = new BaseOption();

  @Override
  public Integer call() throws Misconfigured {
    Policy policy = PolicyLoader.load(file, base.name).find(name);
    if (policy == null) {
      throw new Misconfigured(file + ": choose one of its policies with --name");
    }
    EgressPolicy egress = EgressPolicy.of(policy, atespace, Instant.now());
    egress.warnings().forEach(warning -> System.err.println("postern: " + warning));
    System.out.print(egress.yaml());
    return 0;
  }
}
