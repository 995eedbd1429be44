package dev.postern.engine.metrics;

import dev.postern.core.policy.PolicyChange;
import dev.postern.core.policy.PolicyStatus;
import io.prometheus.metrics.core.metrics.Counter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** How the policy files are loading, in the proxy and in the injector. */
public final class PolicyMetrics {
  /** A series for each policy on each node would swamp a large cluster's Prometheus. */
  private static final int MAX_LISTED_AS_GOOD = 100;

  private final Counter loads;
  private volatile Map<List<String>, Double> failing = Map.of();

  public PolicyMetrics(Registry registry) {
    loads = registry.counter("postern_policy_loads_total", "Attempts to load a policy", "result");
    loads.initLabelValues("ok");
    loads.initLabelValues("failed");
    registry.gauge(
        "postern_policy_load_failed",
        "1 while a policy's file cannot be loaded",
        () -> failing,
        "file",
        "policy");
  }

  public void record(PolicyChange change) {
    loads.labelValues("ok").inc(change.loaded().size());
    loads.labelValues("failed").inc(change.failed().size());
    Map<List<String>, Double> now = new HashMap<>();
    for (PolicyStatus file : change.policies().files()) {
      if (file.problems() != null || change.policies().files().size() <= MAX_LISTED_AS_GOOD) {
        now.put(List.of(file.fileName(), file.name()), file.problems() == null ? 0.0 : 1.0);
      }
    }
    failing = now;
  }
}
