package dev.postern.kubernetes.node;

import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.postern.kubernetes.api.ResourceWatcher;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** Holds each call until the test answers it. JSON may use single quotes. */
final class FakeApi implements ResourceWatcher.Source {
  record Call(String target, Consumer<JsonNode> each, CompletableFuture<Void> end) {
    void lists(String... items) {
      sends("{'metadata': {'resourceVersion': '1'}, 'items': [" + String.join(",", items) + "]}");
      end.complete(null);
    }

    void sends(String line) {
      each.accept(json(line));
    }
  }

  final List<Call> calls = new CopyOnWriteArrayList<>();

  static JsonNode json(String text) {
    try {
      return new ObjectMapper().readTree(text.replace('\'', '"'));
    } catch (JsonProcessingException e) {
      throw new AssertionError(e);
    }
  }

  @Override
  public CompletableFuture<Void> get(
      String target, String accept, Duration limit, Consumer<JsonNode> each) {
    Call call = new Call(target, each, new CompletableFuture<>());
    calls.add(call);
    return call.end();
  }

  Call open(String resource, boolean watch) {
    return await()
        .pollInterval(Duration.ofMillis(5))
        .until(
            () ->
                calls.stream()
                    .filter(call -> !call.end().isDone())
                    .filter(call -> call.target().contains("/" + resource + "?"))
                    .filter(call -> call.target().contains("watch=true") == watch)
                    .toList(),
            found -> !found.isEmpty())
        .get(0);
  }
}
