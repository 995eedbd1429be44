package dev.postern.kubernetes.injector;

import dev.postern.core.policy.PolicyChange;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.PolicyWatcher;
import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Path;
import java.util.function.Supplier;

/** The policies that admission goes by. */
final class InjectorPolicies implements Supplier<PolicySet>, AutoCloseable {
  private final InjectorMetrics metrics;
  private final PolicyWatcher watcher;
  private volatile PolicySet current;
  private volatile Runnable onChange = () -> {};

  InjectorPolicies(Path path, InjectorMetrics metrics) throws Misconfigured {
    this.metrics = metrics;
    synchronized (this) {
      watcher = new PolicyWatcher(path, this::apply);
      PolicyChange first = watcher.start();
      current = first.policies();
      metrics.policies().record(first);
    }
  }

  void onChange(Runnable action) {
    onChange = action;
  }

  @Override
  public PolicySet get() {
    return current;
  }

  private synchronized void apply(PolicyChange change) {
    current = change.policies();
    onChange.run();
    metrics.policies().record(change);
  }

  @Override
  public void close() {
    watcher.close();
  }
}
