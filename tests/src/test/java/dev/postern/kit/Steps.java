package dev.postern.kit;

import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** Waiting, background work and checked exceptions, kept out of the tests' way. */
public final class Steps {
  /** Generous, since only a failing test ever waits this long. */
  public static final Duration PATIENCE = Duration.ofSeconds(Long.getLong("postern.patience", 30));

  private static final ExecutorService THREADS =
      Executors.newCachedThreadPool(new DefaultThreadFactory("steps", true));

  /** An action that may throw. */
  public interface Step {
    void run() throws Exception;
  }

  private Steps() {}

  public static ConditionFactory eventually() {
    return Awaitility.await()
        .pollInSameThread()
        .dontCatchUncaughtExceptions()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(15))
        .atMost(PATIENCE);
  }

  /** For a test of what is counted by the UTC day. */
  public static void awaitTheSameDayFor(Duration time) {
    eventually()
        .atMost(time.plus(PATIENCE))
        .until(() -> LocalTime.now(ZoneOffset.UTC).isBefore(LocalTime.MAX.minus(time)));
  }

  public static CompletableFuture<Void> inBackground(Step step) {
    return CompletableFuture.runAsync(() -> unchecked(step), THREADS);
  }

  public static void unchecked(Step step) {
    unchecked(
        () -> {
          step.run();
          return null;
        });
  }

  public static <T> T unchecked(Callable<T> step) {
    try {
      return step.call();
    } catch (RuntimeException e) {
      throw e;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }
}
