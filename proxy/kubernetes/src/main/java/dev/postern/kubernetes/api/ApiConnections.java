package dev.postern.kubernetes.api;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.refusal.Misconfigured;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Gives each call an open connection to the API server that has a free stream. */
public final class ApiConnections implements ResourceWatcher.Source, AutoCloseable {
  private final List<ApiConnection> connections = new ArrayList<>();
  private boolean closed;

  public ApiConnections() throws Misconfigured {
    connections.add(ApiConnection.open());
  }

  @Override
  public synchronized CompletableFuture<Void> get(
      String target, String accept, Duration limit, Consumer<JsonNode> each) {
    if (closed) {
      return CompletableFuture.failedFuture(new IllegalStateException("closed"));
    }
    try {
      return withRoom().get(target, accept, limit, each);
    } catch (Misconfigured e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    connections.forEach(ApiConnection::close);
  }

  private ApiConnection withRoom() throws Misconfigured {
    connections.removeIf(ApiConnection::isClosed);
    for (ApiConnection connection : connections) {
      if (connection.hasRoom()) {
        return connection;
      }
    }
    ApiConnection another = ApiConnection.open();
    connections.add(another);
    return another;
  }
}
