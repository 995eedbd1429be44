package dev.postern.testkit;

import java.util.Set;
import net.jqwik.api.lifecycle.AroundPropertyHook;
import net.jqwik.api.lifecycle.PropagationMode;
import net.jqwik.api.lifecycle.PropertyExecutionResult;
import net.jqwik.api.lifecycle.PropertyExecutor;
import net.jqwik.api.lifecycle.PropertyLifecycleContext;

/** {@link LeakCheck} for jqwik, which runs no JUnit extension. It checks once for each property. */
public final class PropertyLeakCheck implements AroundPropertyHook {
  @Override
  public PropertyExecutionResult aroundProperty(
      PropertyLifecycleContext context, PropertyExecutor property) {
    Set<Throwable> before = Set.copyOf(LeakCheck.UNRELEASED);
    PropertyExecutionResult result = property.execute();
    try {
      LeakCheck.assertReleasedExcept(before);
      return result;
    } catch (AssertionError leak) {
      return result.throwable().isPresent() ? result : result.mapToFailed(leak);
    }
  }

  /** Outside the hooks that run {@code @AfterProperty} methods and close the test's instance. */
  @Override
  public int aroundPropertyProximity() {
    return -1000;
  }

  @Override
  public PropagationMode propagateTo() {
    return PropagationMode.ALL_DESCENDANTS;
  }
}
