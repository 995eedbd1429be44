package dev.postern.app.cli;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.kubernetes.api.KubeClients;
import dev.postern.kubernetes.binding.Names;
import dev.postern.kubernetes.fleet.NodeProxies;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags with which a command finds a cluster's proxies, through the user's kubeconfig. */
final class ClusterOptions {
  @Option(
      names = "--context",
      paramLabel = "NAME",
      description = "Of the kubeconfig. Default: its current one.")
  private @Nullable String context;

  @Option(
      names = "--system-namespace",
      paramLabel = "NAME",
      description = "Where the chart is installed. Default: postern-system.")
  private @Nullable String systemNamespace;

  @Option(
      names = "--node",
      paramLabel = "NAME",
      description = "Ask only this node's proxy for records.")
  private @Nullable String node;

  boolean isUsed() {
    return context != null || systemNamespace != null || node != null;
  }

  NodeProxies nodes() throws Misconfigured {
    return new NodeProxies(
        KubeClients.ofUser(context),
        name(requireNonNullElse(systemNamespace, "postern-system")),
        node == null ? null : name(node));
  }

  static String name(String text) throws Misconfigured {
    if (!Names.isName(text)) {
      throw new Misconfigured("\"" + text + "\" is not a name that Kubernetes allows");
    }
    return text;
  }
}
