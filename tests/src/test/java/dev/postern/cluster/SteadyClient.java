package dev.postern.cluster;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/**
 * Runs in a sandbox until the file {@code /tmp/NAME} appears. Like an agent, it reads its trust
 * store once, keeps its connections, and sends only POSTs, which no library may repeat.
 */
public final class SteadyClient {
  static final int STREAM_EVENTS = 60;

  private final AtomicInteger sent = new AtomicInteger();
  private final AtomicInteger streams = new AtomicInteger();
  private final Queue<String> failures = new ConcurrentLinkedQueue<>();
  private final String name;

  private SteadyClient(String name) {
    this.name = name;
  }

  public static void main(String[] arguments) throws InterruptedException {
    new SteadyClient(arguments[0]).run();
  }

  private void run() throws InterruptedException {
    ExecutorService calls = Executors.newCachedThreadPool();
    List<HttpClient> clients =
        Stream.of(HttpClient.Version.values())
            .map(version -> HttpClient.newBuilder().version(version).build())
            .toList();
    for (int tick = 0; !Files.exists(Path.of("/tmp", name)); tick++) {
      HttpClient client = clients.get(tick % 2);
      boolean stream = tick % 201 == 0;
      calls.execute(() -> post(client, stream));
      Thread.sleep(25);
    }
    calls.shutdown();
    if (!calls.awaitTermination(2, TimeUnit.MINUTES)) {
      failures.add("some never ended");
    }
    System.out.printf("sent=%d streams=%d failed=%d%n", sent.get(), streams.get(), failures.size());
    failures.stream().limit(10).forEach(System.out::println);
  }

  private void post(HttpClient client, boolean stream) {
    sent.incrementAndGet();
    streams.addAndGet(stream ? 1 : 0);
    HttpRequest request =
        HttpRequest.newBuilder(
                URI.create("https://api.acme.test/" + name + (stream ? "/stream" : "/call")))
            .POST(HttpRequest.BodyPublishers.ofString("hello"))
            .build();
    try {
      String body = client.send(request, HttpResponse.BodyHandlers.ofString()).body();
      if (!body.endsWith(stream ? "data: " + (STREAM_EVENTS - 1) + "\n\n" : "with the token\n")) {
        failures.add(Instant.now() + " " + body);
      }
    } catch (IOException | InterruptedException e) {
      failures.add(Instant.now() + " " + client.version() + " " + request.uri() + " " + e);
    }
  }
}
