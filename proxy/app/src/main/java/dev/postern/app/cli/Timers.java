package dev.postern.app.cli;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.Deque;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Periodic tasks that stop with the proxy. Each has a thread, so that none can hold up another. */
record Timers(Deque<Runnable> stops) {
  void every(int seconds, String thread, Runnable task) {
    ScheduledExecutorService timer =
        Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory(thread, true));
    timer.scheduleWithFixedDelay(task, seconds, seconds, TimeUnit.SECONDS);
    stops.push(timer::shutdownNow);
  }
}
