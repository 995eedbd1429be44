package dev.postern.kubernetes.api;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.refusal.Misconfigured;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.http.AsyncBody;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpResponse;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/**
 * One HTTP/2 connection to the API server, closed when a call times out or health checks fail.
 * Responses are parsed line by line: a list is one line, and so is each watch event.
 */
final class ApiConnection implements ResourceWatcher.Source, AutoCloseable {

  /** kube-apiserver allows 100 streams, and the JDK fails a call that would be one more. */
  private static final int MAX_CALLS = 80;

  /**
   * An API server that has lost etcd still serves watches, from a cache that no longer changes. A
   * list that names no version needs etcd, so it serves as the health check. Listing one name is
   * cheap, and both the proxy and the injector may list namespaces.
   */
  private static final String PULSE =
      ResourceQuery.named(Kind.NAMESPACE, "", "postern-pulse").target();

  private static final Duration PULSE_INTERVAL = Duration.ofSeconds(15);
  private static final int MAX_MISSED_PULSES = 2;

  private final KubernetesClient client;
  private final Set<CompletableFuture<Void>> calls = ConcurrentHashMap.newKeySet();
  private final AtomicInteger missedPulses = new AtomicInteger();
  private volatile boolean closed;

  private ApiConnection(KubernetesClient client) {
    this.client = client;
  }

  static ApiConnection open() throws Misconfigured {
    ApiConnection connection = new ApiConnection(KubeClients.open());
    connection.pulseLater();
    return connection;
  }

  boolean hasRoom() {
    return calls.size() < MAX_CALLS;
  }

  boolean isClosed() {
    return closed;
  }

  @Override
  @SuppressWarnings("CollectionUndefinedEquality") // A call is removed by its identity.
  public synchronized CompletableFuture<Void> get(
      String target, String accept, Duration limit, Consumer<JsonNode> each) {
    if (closed) {
      return CompletableFuture.failedFuture(new IOException("no answer in time"));
    }
    HttpClient http = client.getHttpClient();
    var call = new CompletableFuture<Void>();
    var lines = new Lines(each);
    http.consumeBytes(
            http.newHttpRequestBuilder()
                .uri(client.getMasterUrl() + target)
                .header("Accept", accept)
                .forStreaming()
                .build(),
            (buffers, body) -> {
              try {
                lines.add(buffers);
                body.consume();
              } catch (IOException e) {
                call.completeExceptionally(new IOException("the answer is not JSON"));
              }
            })
        .whenComplete(
            (response, failure) -> {
              if (failure == null) {
                read(response, call);
              } else {
                call.completeExceptionally(failure);
              }
            });
    calls.add(call);
    call.orTimeout(limit.toMillis(), TimeUnit.MILLISECONDS)
        .whenComplete(
            (done, failure) -> {
              calls.remove(call);
              if (failure instanceof TimeoutException) {
                close(); // The JDK would keep using a connection that has gone silent.
              }
            });
    return call;
  }

  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      calls.forEach(call -> call.completeExceptionally(new IOException("no answer in time")));
      client.close();
    }
  }

  private void pulseLater() {
    CompletableFuture.delayedExecutor(PULSE_INTERVAL.toSeconds(), TimeUnit.SECONDS)
        .execute(this::pulse);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // A pulse counts as missed until it is answered.
  private void pulse() {
    if (closed) {
      return;
    }
    pulseLater();
    if (calls.isEmpty()) {
      missedPulses.set(0);
    } else if (missedPulses.getAndIncrement() >= MAX_MISSED_PULSES) {
      close();
    } else {
      get(PULSE, "application/json", Duration.ofMinutes(1), list -> {})
          .thenRun(() -> missedPulses.set(0));
    }
  }

  private static void read(HttpResponse<AsyncBody> response, CompletableFuture<Void> call) {
    AsyncBody body = response.body();
    call.whenComplete((done, failure) -> body.cancel());
    if (response.code() != 200) {
      call.completeExceptionally(new IOException("status " + response.code()));
      return;
    }
    body.done()
        .whenComplete(
            (done, failure) -> {
              if (failure == null) {
                call.complete(null);
              } else {
                call.completeExceptionally(failure);
              }
            });
    body.consume();
  }

  private static final class Lines {
    private final Consumer<JsonNode> each;
    private ByteArrayOutputStream line = new ByteArrayOutputStream();

    Lines(Consumer<JsonNode> each) {
      this.each = each;
    }

    void add(List<ByteBuffer> buffers) throws IOException {
      for (ByteBuffer buffer : buffers) {
        while (buffer.hasRemaining()) {
          byte next = buffer.get();
          line.write(next);
          if (next == '\n') {
            each.accept(KubeJson.JSON.readTree(line.toByteArray()));
            line = new ByteArrayOutputStream();
          }
        }
      }
    }
  }
}
