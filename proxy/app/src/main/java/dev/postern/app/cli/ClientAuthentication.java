package dev.postern.app.cli;

import static java.util.Objects.requireNonNull;

import dev.postern.app.config.Config;
import dev.postern.control.live.LiveControl;
import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.metrics.Metrics;
import dev.postern.engine.secret.Secrets;
import dev.postern.engine.server.ProxyServer;
import dev.postern.kubernetes.fleet.NodeControl;
import dev.postern.kubernetes.node.NodeIdentity;
import dev.postern.kubernetes.node.NodeSettings;
import dev.postern.kubernetes.node.PodEvents;
import dev.postern.kubernetes.sidecar.SidecarIdentity;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Deque;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** The configured way to tell who is calling, wired to the parts that its changes affect. */
record ClientAuthentication(ClientAuthenticator authenticator, Runnable stop) {

  static ClientAuthentication open(Config config, ClientAuthenticator listed) throws Misconfigured {
    if (config.kubernetes() != null) {
      NodeIdentity node = NodeIdentity.open(config.kubernetes());
      return new ClientAuthentication(node, node::close);
    }
    if (config.sidecarTemplates() != null) {
      SidecarIdentity sidecar = SidecarIdentity.start(config.sidecarTemplates(), System.getenv());
      return new ClientAuthentication(sidecar, sidecar::close);
    }
    return new ClientAuthentication(listed, () -> {});
  }

  void start(ProxyServer server, Secrets secrets, Metrics metrics) {
    if (authenticator instanceof SidecarIdentity sidecar) {
      sidecar.onChange(server::revalidate);
    } else if (authenticator instanceof NodeIdentity node) {
      metrics.gauge(
          "postern_kubernetes_pods",
          "Pods of this node that have an identity",
          () -> (double) node.knownPods().size());
      metrics.gauge(
          "postern_kubernetes_stale_seconds",
          "How long a watch of the API server has been broken",
          node::secondsOutOfTouch);
      node.start(new PodEventHandler(server, secrets));
    }
  }

  /** Joins a node proxy to the cluster's objects. The result says why it is not ready, if so. */
  Supplier<Optional<String>> joinCluster(
      Config config,
      LivePolicies policies,
      LiveControl live,
      ProxyServer server,
      Deque<Runnable> stops)
      throws Misconfigured {
    if (!(authenticator instanceof NodeIdentity node)) {
      return Optional::empty;
    }
    NodeSettings settings = requireNonNull(config.kubernetes());
    BooleanSupplier loaded = policies.follow(settings, node);
    NodeControl objects =
        new NodeControl(settings.nodeName(), node::knownPods, live, config.limits().askTimeout());
    stops.push(objects::close);
    objects.start(node, server::isDraining);
    return () ->
        node.whyNotReady()
            .or(
                () ->
                    loaded.getAsBoolean()
                        ? Optional.empty()
                        : Optional.of("the cluster's policies are not loaded yet"));
  }

  private record PodEventHandler(ProxyServer server, Secrets secrets) implements PodEvents {
    @Override
    public void disconnect(InetAddress address, Duration minimumAge) {
      server.disconnect(address, minimumAge);
    }

    @Override
    public void ended(String podUid) {
      secrets.clientEnded(podUid);
    }

    @Override
    public void changed() {
      server.revalidate();
    }
  }
}
