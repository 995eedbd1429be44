package dev.postern.bench;

import dev.postern.kit.Sandbox;
import dev.postern.kit.Wire;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** One client's denied requests, as fast as the proxy answers, until this is closed. */
final class RefusalFlood implements AutoCloseable {
  private static final int CONNECTIONS = 64;

  private final Map<String, Integer> outcomes = new ConcurrentHashMap<>();
  private volatile boolean closed;

  RefusalFlood(int port, String password) {
    String request =
        "GET http://denied.test/ HTTP/1.1\nHost: denied.test\nProxy-Authorization: %s\n\n"
            .formatted(Sandbox.basic("bench", password));
    for (int i = 0; i < CONNECTIONS; i++) {
      Thread thread = new Thread(() -> flood(port, request), "flood");
      thread.setDaemon(true);
      thread.start();
    }
  }

  /** How often each answer has come. */
  Map<String, Integer> outcomes() {
    return new TreeMap<>(outcomes);
  }

  private void flood(int port, String request) {
    while (!closed) {
      try (Wire wire = Wire.toLoopback(port)) {
        String outcome;
        do {
          outcome = wire.send(request).reply().outcome();
          outcomes.merge(outcome, 1, Integer::sum);
        } while (!closed && outcome.startsWith("403"));
        wire.reset(); // Ports in TIME_WAIT would run out, for the modest client too.
      } catch (RuntimeException cutOff) {
        outcomes.merge("no answer", 1, Integer::sum);
      }
    }
  }

  @Override
  public void close() {
    closed = true;
  }
}
