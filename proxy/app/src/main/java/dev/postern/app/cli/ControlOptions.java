package dev.postern.app.cli;

import static java.util.stream.Collectors.joining;

import dev.postern.app.config.ConfigLoader;
import dev.postern.control.service.ControlClient;
import dev.postern.control.service.Proxies;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.kubernetes.fleet.ClusterProxies;
import java.nio.file.Path;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The flags with which a command finds the running proxies. */
final class ControlOptions {
  @Option(names = "--config", paramLabel = "FILE", description = "The proxy's configuration file.")
  private @Nullable Path file;

  @Option(names = "--state-dir", paramLabel = "DIR", description = "The proxy's state folder.")
  private @Nullable Path stateDir;

  @Option(names = "--cluster", description = "Use the node proxies of your kubeconfig's cluster.")
  private boolean inCluster;

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "NAME",
      description = "In a cluster: only this namespace's grants and approvals.")
  private @Nullable String namespace;

  @Mixin private final ClusterOptions cluster = new ClusterOptions();

  Proxies proxies(@Nullable String through) throws Misconfigured {
    if (inCluster || namespace != null || cluster.isUsed()) {
      if (file != null || stateDir != null) {
        throw new Misconfigured("give the flags of a cluster or of one machine's proxy, not both");
      }
      return new ClusterProxies(
          cluster.nodes(), namespace == null ? "" : ClusterOptions.name(namespace));
    }
    // Under sudo, the record names the person too.
    String onBehalfOf =
        Stream.of(System.getenv("SUDO_USER"), through)
            .filter(Objects::nonNull)
            .collect(joining(", "));
    return new ControlClient(
        stateDir != null ? stateDir : ConfigLoader.stateDirOf(file, System.getenv()),
        onBehalfOf.isEmpty() ? null : onBehalfOf);
  }
}
