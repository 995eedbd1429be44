package dev.postern.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintWriter;
import java.util.List;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** The program that {@code tests/cluster/run} starts inside the cluster's namespaces. */
public final class Scenarios {
  /** The first two need a cluster with no release. */
  private static final List<Class<?>> ALL =
      List.of(
          Guide.class,
          Upgrade.class,
          Starts.class,
          Operations.class,
          Consent.class,
          Records.class,
          Steady.class,
          Scale.class);

  private Scenarios() {}

  /** Takes the names of classes, each with an optional {@code #method}. */
  public static void main(String[] names) {
    Fleet.start();
    long failures = 0;
    for (String name :
        names.length > 0 ? List.of(names) : ALL.stream().map(Class::getSimpleName).toList()) {
      String full = Scenarios.class.getPackageName() + "." + name;
      DiscoverySelector selector =
          name.contains("#")
              ? DiscoverySelectors.selectMethod(full)
              : DiscoverySelectors.selectClass(full);
      SummaryGeneratingListener listener = new SummaryGeneratingListener();
      LauncherFactory.create()
          .execute(LauncherDiscoveryRequestBuilder.request().selectors(selector).build(), listener);
      TestExecutionSummary summary = listener.getSummary();
      summary.printFailuresTo(new PrintWriter(System.out, true, UTF_8), 14);
      System.out.printf(
          "%s: %d of %d passed, in %d s%n",
          name,
          summary.getTestsSucceededCount(),
          summary.getTestsFoundCount(),
          (summary.getTimeFinished() - summary.getTimeStarted()) / 1000);
      failures += summary.getTestsFoundCount() == 0 ? 1 : summary.getTotalFailureCount();
    }
    System.exit(failures == 0 ? 0 : 1);
  }
}
