package dev.postern.app.cli;

import dev.postern.core.policy.PolicyLoader;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.policy.advice.Learner;
import java.nio.file.Path;
import java.time.Instant;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "learn", description = "Draft the rules that would have allowed denied traffic.")
final class PolicyLearnCommand implements Callable<Integer> {
  @Mixin private final AuditOptions audit = new AuditOptions();

  @Option(
      names = "--policy",
      paramLabel = "F|DIR",
      description = "Leave out what this policy allows, or refuses by a rule.")
  private @Nullable Path policy;

  @Option(names = "--for", paramLabel = "NAME", description = "Only requests under this policy.")
  private @Nullable String only;

  @Mixin private final BaseOption base = new BaseOption();

  @Override
  public Integer call() throws Misconfigured {
    Learner learner =
        new Learner(policy == null ? null : PolicyLoader.load(policy, base.name), Instant.now());
    audit.input().forEachRequestUnder(only, (entry, hash) -> learner.add(entry));
    Learner.Draft draft = learner.finish();
    System.out.print(draft.yaml());

    draft.notes().forEach(note -> System.err.println("postern: " + note));
    return 0;
  }
}
