package dev.postern.engine.secret;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/**
 * Threads for blocking reads. A read has a deadline from when it gets a thread. A read stays queued
 * only while earlier reads succeed, so a burst is served but an outage fails fast.
 */
public final class FetchPool implements AutoCloseable {
  public interface Read<T> {
    T run() throws SecretUnavailable;
  }

  private final ThreadPoolExecutor pool;
  private final Duration deadline;
  private final AtomicLong successes = new AtomicLong();

  public FetchPool(String name, int threads, Duration deadline) {
    this.deadline = deadline;
    this.pool =
        new ThreadPoolExecutor(
            threads, threads, 1, TimeUnit.MINUTES, new LinkedBlockingQueue<>(), daemons(name));
    pool.allowCoreThreadTimeOut(true);
  }

  public static ThreadFactory daemons(String name) {
    return work -> {
      Thread thread = new Thread(work, name);
      thread.setDaemon(true);
      return thread;
    };
  }

  public <T> CompletableFuture<T> start(Read<T> read) {
    return start(read, late -> {});
  }

  /** {@code tooLate} is given a result that came after the deadline, which nobody else sees. */
  public <T> CompletableFuture<T> start(Read<T> read, Consumer<T> tooLate) {
    CompletableFuture<T> result = new CompletableFuture<>();
    try {
      CompletableFuture<Void> started = new CompletableFuture<>();
      Future<?> task =
          pool.submit(
              () -> {
                if (started.complete(null)) {
                  run(read, result, tooLate);
                }
              });
      failIfQueueStalls(started, result);
      // The HTTP client's timeout ends at the headers; only an interrupt frees a stalled body.
      var unused =
          started
              .thenCompose(running -> result.orTimeout(deadline.toMillis(), TimeUnit.MILLISECONDS))
              .whenComplete(
                  (value, failure) -> {
                    if (failure != null && failure.getCause() instanceof TimeoutException) {
                      task.cancel(true);
                    }
                  });
    } catch (RejectedExecutionException e) {
      result.completeExceptionally(new SecretUnavailable("Postern is stopping"));
    }
    return result;
  }

  private void failIfQueueStalls(CompletableFuture<Void> started, CompletableFuture<?> result) {
    long before = successes.get();
    var unused =
        started
            .copy()
            .orTimeout(deadline.toMillis(), TimeUnit.MILLISECONDS)
            .whenComplete(
                (running, stillQueued) -> {
                  if (stillQueued == null) {
                    return;
                  }
                  if (successes.get() != before) {
                    failIfQueueStalls(started, result);
                  } else if (started.cancel(false)) {
                    result.completeExceptionally(new TimeoutException());
                  }
                });
  }

  private <T> void run(Read<T> read, CompletableFuture<T> result, Consumer<T> tooLate) {
    try {
      T value = read.run();
      successes.incrementAndGet();
      if (!result.complete(value)) {
        tooLate.accept(value);
      }
    } catch (SecretUnavailable | RuntimeException e) {
      result.completeExceptionally(e);
    }
  }

  /** Closes, after giving the reads under way this long to finish. */
  public void drain(Duration patience) {
    pool.shutdown();
    pool.getQueue().clear();
    try {
      pool.awaitTermination(patience.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    close();
  }

  @Override
  public void close() {
    pool.shutdownNow();
  }
}
