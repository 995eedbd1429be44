package dev.postern.app.cli;

import dev.postern.app.config.Config;
import dev.postern.control.live.ClientSettings;
import dev.postern.core.identity.ClientEntry;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicyChange;
import dev.postern.core.policy.PolicyLoader;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.PolicyStatus;
import dev.postern.core.policy.PolicyWatcher;
import dev.postern.core.policy.ReloadGuard;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.metrics.Metrics;
import dev.postern.kubernetes.api.Watches;
import dev.postern.kubernetes.fleet.ClusterPolicies;
import dev.postern.kubernetes.node.NodeSettings;
import java.nio.file.Path;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The policies in force. Each load is recorded in the audit log and the metrics. */
final class LivePolicies implements Supplier<PolicySet>, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LivePolicies.class);

  private final Config config;
  private final AuditLog audit;
  private final Metrics metrics;
  private final @Nullable PolicyWatcher watcher;
  private volatile ClientSettings clients;
  private volatile PolicySet current;
  private volatile Runnable onChange = () -> {};

  LivePolicies(Config config, AuditLog audit, Metrics metrics) throws Misconfigured {
    this.config = config;
    this.audit = audit;
    clients = config.clients();
    this.metrics = metrics;
    Path path = config.policy();
    NodeSettings node = config.kubernetes();
    boolean builtIn = path == null && (node == null || node.policyConfigMap() == null);
    watcher = builtIn ? null : new PolicyWatcher(path, config.basePolicy(), this::apply);
    PolicyChange first =
        watcher != null ? watcher.loadFirst() : PolicyChange.to(PolicyLoader.builtIn());
    current = first.policies();
    try {
      // A node's other policies have yet to come from the cluster.
      if (node == null || builtIn) {
        checkClients(current);
      }
    } catch (Misconfigured e) {
      close();
      throw e;
    }
    record(first);
  }

  /** Applies edits from now on. */
  void watch(ReloadGuard guard) {
    if (watcher != null) {
      watcher.start(guard);
    }
  }

  /** Adds the cluster's policies. The result says whether they have come. */
  BooleanSupplier follow(NodeSettings node, Watches watches) {
    if (watcher == null) {
      return () -> true;
    }
    ClusterPolicies cluster =
        new ClusterPolicies(node.policyConfigMap(), watcher, (objects, loaded) -> {});
    cluster.start(watches);
    return cluster.loaded()::isDone;
  }

  void onChange(Runnable action) {
    onChange = action;
  }

  @Override
  public PolicySet get() {
    return current;
  }

  /** Warns of each new client whose policy is not loaded. */
  void expect(ClientSettings reloaded) {
    clients = reloaded;
    warnOfClients(current);
  }

  /** The change is still applied: removing a policy must revoke its access. */
  private void warnOfClients(PolicySet policies) {
    try {
      checkClients(policies);
    } catch (Misconfigured e) {
      LOG.warn("{}; its requests are refused", e.getMessage());
    }
  }

  private void apply(PolicyChange change) {
    warnOfClients(change.policies());
    current = change.policies();
    onChange.run();
    record(change);
  }

  @Override
  public void close() {
    if (watcher != null) {
      watcher.close();
    }
  }

  private void record(PolicyChange change) {
    metrics.policies().record(change);
    change.loaded().forEach(policy -> audit.policyLoaded(policy.name(), policy.hash()));
    change.failed().forEach(audit::policyFailed);
    for (var policy : change.withdrawn()) {
      audit.policyFailed(
          "%s: the policy \"%s\" is gone, and its clients are refused"
              .formatted(policy.source().fileName(), policy.name()));
    }
  }

  private void checkClients(PolicySet policies) throws Misconfigured {
    NodeSettings node = config.kubernetes();
    if (node != null) {
      for (var entry : node.defaultPolicies().byNamespace().entrySet()) {
        require(entry.getValue(), "defaultPolicies gives \"" + entry.getKey() + '"', policies);
      }
    } else if (config.sidecarTemplates() == null
        && clients.openToAll()
        && policies.find(null) == null
        && policies.files().size() > 1) {
      throw new Misconfigured(
          "there are several policies (%s), and no `clients` to say whose each is"
              .formatted(names(policies)));
    }
    for (ClientEntry client : clients.listed()) {
      require(client.policy(), "client \"" + client.name() + "\" has", policies);
    }
  }

  /** Only warns if some file failed to load: that file may hold the missing policy. */
  private static void require(String name, String user, PolicySet policies) throws Misconfigured {
    if (policies.find(name) != null) {
      return;
    }
    String problem =
        "%s the policy \"%s\", which is not among those loaded (%s)"
            .formatted(
                user,
                name,
                policies.all().stream().map(Policy::name).collect(Collectors.joining(", ")));
    if (policies.unloaded().isEmpty()) {
      throw new Misconfigured(problem);
    }
    LOG.warn("{}; its requests are refused", problem);
  }

  private static String names(PolicySet policies) {
    return policies.files().stream().map(PolicyStatus::name).collect(Collectors.joining(", "));
  }
}
