package dev.postern.testkit;

import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.awaitility.core.ConditionTimeoutException;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Fails a test that leaves a Netty buffer unreleased. A buffer from a field or {@code @BeforeAll}
 * may live until its class ends. Tests must run one at a time. Netty reports no unpooled heap
 * buffer, such as {@code Unpooled.buffer()}, so allocate from a channel or {@code
 * ByteBufAllocator.DEFAULT} to be checked.
 */
public final class LeakCheck implements BeforeEachCallback, AfterEachCallback, AfterAllCallback {
  /** The stack trace of each allocation that has not been released. */
  static final Set<Throwable> UNRELEASED = ConcurrentHashMap.newKeySet();

  private Set<Throwable> beforeTest = Set.of();

  @Override
  public void beforeEach(ExtensionContext context) {
    beforeTest = Set.copyOf(UNRELEASED);
  }

  @Override
  public void afterEach(ExtensionContext context) {
    assertReleasedExcept(beforeTest);
  }

  @Override
  public void afterAll(ExtensionContext context) {
    assertReleasedExcept(Set.of());
  }

  static void assertReleasedExcept(Set<Throwable> earlier) {
    // A static initializer's buffers are constants, which are never released.
    UNRELEASED.removeIf(
        allocation ->
            Arrays.stream(allocation.getStackTrace())
                .anyMatch(frame -> frame.getMethodName().equals("<clinit>")));
    if (earlier.containsAll(UNRELEASED)) {
      return;
    }
    try {
      // An event loop may still be closing the test's channels.
      await().atMost(Duration.ofSeconds(2)).until(() -> earlier.containsAll(UNRELEASED));
    } catch (ConditionTimeoutException e) {
      List<Throwable> leaks = UNRELEASED.stream().filter(one -> !earlier.contains(one)).toList();
      // Forgotten, so that a leak fails only the test that made it.
      leaks.forEach(UNRELEASED::remove);
      if (!leaks.isEmpty()) {
        throw new AssertionError("Netty buffers leaked: " + leaks.size(), leaks.get(0));
      }
    }
  }
}
