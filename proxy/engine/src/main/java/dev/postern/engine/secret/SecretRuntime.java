package dev.postern.engine.secret;

import com.github.benmanes.caffeine.cache.Ticker;
import java.time.Duration;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;

/** The clock, fetch deadline and log that the cache shares with its stores. */
public record SecretRuntime(MonotonicClock time, Duration deadline, Consumer<String> log) {
  public SecretRuntime {
    Consumer<String> raw = log;
    // Paths hold client names, which could otherwise forge a log line.
    log = line -> raw.accept(line.replaceAll("\\p{Cntrl}", "?"));
  }

  public static SecretRuntime system() {
    return new SecretRuntime(
        new MonotonicClock(Ticker.systemTicker()),
        Duration.ofSeconds(10),
        LoggerFactory.getLogger(Secrets.class)::warn);
  }
}
