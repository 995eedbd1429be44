package dev.postern.kubernetes.injector;

import dev.postern.engine.metrics.PolicyMetrics;
import dev.postern.engine.metrics.Registry;
import dev.postern.kubernetes.api.Kind;
import io.prometheus.metrics.core.metrics.Counter;

/** The injector's metrics. */
final class InjectorMetrics {
  private final Registry registry = new Registry();
  private final Counter admissions =
      registry.counter(
          "postern_admissions_total", "Admission reviews that were answered", "route", "result");
  private final Counter writes =
      registry.counter(
          "postern_upkeep_writes_total", "Objects written to labelled namespaces", "kind");
  private final Counter failures =
      registry.counter(
          "postern_upkeep_failures_total", "Failed attempts to bring a namespace up to date");
  private final PolicyMetrics policies = new PolicyMetrics(registry);

  void admission(String route, String result) {
    admissions.labelValues(route, result).inc();
  }

  void wrote(Kind kind) {
    writes.labelValues(kind.title).inc();
  }

  void reconcileFailed() {
    failures.inc();
  }

  PolicyMetrics policies() {
    return policies;
  }

  byte[] scrape() {
    return registry.scrape();
  }
}
