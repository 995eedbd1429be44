package dev.postern.app.cli;

import dev.postern.control.live.ControlException;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.FileProblem;
import dev.postern.kubernetes.fleet.LogCollector;
import dev.postern.kubernetes.fleet.NodeProxies;
import dev.postern.tools.audit.review.Printable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "collect",
    description =
        "Copy the records of every node of a cluster into a folder, or bring it up to date.")
final class AuditCollectCommand implements Callable<Integer> {
  @Parameters(paramLabel = "DIR", description = "The other audit commands read it.")
  private Path folder = Path.of("");

  @Mixin private final ClusterOptions cluster = new ClusterOptions();

  @Override
  public Integer call() throws Misconfigured {
    try (NodeProxies nodes = cluster.nodes()) {
      LogCollector.Outcome outcome = new LogCollector(nodes, folder).collect();
      System.out.printf("Nodes read: %d. New bytes: %d.%n", outcome.nodes(), outcome.newBytes());
      outcome
          .failures()
          .forEach(
              (node, why) ->
                  System.err.println(Printable.of("postern: " + node + " was not read: " + why)));
      return outcome.failures().isEmpty() ? 0 : 1;
    } catch (ControlException e) {
      throw new Misconfigured(Printable.of(String.valueOf(e.getMessage())), e);
    } catch (IOException e) {
      throw FileProblem.of(folder, "collect into it", e);
    }
  }
}
