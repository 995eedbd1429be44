package dev.postern.app.cli;

import dev.postern.core.policy.PolicyLoader;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.audit.review.AuditInput;
import dev.postern.tools.policy.advice.Changes;
import dev.postern.tools.policy.advice.Replay;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "replay",
    description = "Show which past requests a policy would treat differently; exit 1 if any.",
    footer = "%nA log cannot show what a tighter rate or private would refuse.")
final class PolicyReplayCommand implements Callable<Integer> {
  @Parameters(index = "0", paramLabel = "F|DIR", description = "The new policy, or policies.")
  private Path policy = Path.of("");

  @Parameters(
      index = "1..*",
      arity = "1..*",
      paramLabel = "AUDIT",
      description = AuditOptions.INPUTS)
  private List<Path> logs = new ArrayList<>();

  @Mixin private final AuditFilters filters = new AuditFilters();

  @Option(names = "--for", paramLabel = "NAME", description = "Only requests under this policy.")
  private @Nullable String only;

  @Option(names = "--today", description = "Judge expiry now, not at each request's own time.")
  private boolean today;

  @Option(names = "--json", description = "Print one JSON object.")
  private boolean json;

  @Mixin private final BaseOption base = new BaseOption();

  @Override
  public Integer call() throws Misconfigured {
    Replay replay = new Replay(PolicyLoader.load(policy, base.name), today ? Instant.now() : null);
    new AuditInput(logs, filters.filter()).forEachRequestUnder(only, replay::add);
    Changes changes = replay.finish();
    if (json) {
      Json.print(changes.json());
    } else {
      changes.lines().forEach(System.out::println);
    }
    return changes.isClean() ? 0 : 1;
  }
}
