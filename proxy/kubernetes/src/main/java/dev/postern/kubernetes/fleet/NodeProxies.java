package dev.postern.kubernetes.fleet;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.postern.control.live.ControlException;
import dev.postern.control.service.HttpService.Reply;
import dev.postern.control.service.RawHttp;
import dev.postern.kubernetes.api.ApiObjects;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.KubeJson;
import dev.postern.kubernetes.binding.Names;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.PortForward;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Calls the node proxies' review ports. Each listens only on its Pod's loopback, so the one way
 * there is a port-forward, which RBAC guards.
 */
public final class NodeProxies implements AutoCloseable {
  private static final String SELECTOR =
      "labelSelector=app.kubernetes.io/name%3Dpostern,app.kubernetes.io/component%3Dproxy";
  private static final Duration PATIENCE = Duration.ofSeconds(30);
  private static final int AT_ONCE = 16;

  /** A proxy's Pod. {@code port} is 0 if it has no review port. */
  record Pod(String name, String node, int port, boolean stopping) {}

  interface Task<T> {
    T run(Pod pod) throws ControlException;
  }

  /** What the proxies answered, and for each node of those that did not, why. */
  record Results<T>(List<T> answers, SortedMap<String, String> failures) {}

  private final KubernetesClient client;
  private final String namespace;
  private final @Nullable String onlyNode;
  private final ExecutorService callers =
      Executors.newFixedThreadPool(AT_ONCE, new DefaultThreadFactory("node-call", true));

  /** {@code namespace} is the release's: any other could hold a Pod that poses as a proxy. */
  public NodeProxies(KubernetesClient client, String namespace, @Nullable String onlyNode) {
    this.client = client;
    this.namespace = namespace;
    this.onlyNode = onlyNode;
  }

  ApiObjects api() {
    return new ApiObjects(client);
  }

  /** Those that are stopping come last. */
  List<Pod> pods() throws ControlException {
    String query =
        SELECTOR + (onlyNode == null ? "" : "&fieldSelector=spec.nodeName%3D" + onlyNode);
    List<Pod> pods = new ArrayList<>();
    try {
      for (JsonNode pod : api().list(Kind.POD, namespace, query)) {
        String node = pod.at("/spec/nodeName").asText();
        if (Names.isName(node)) {
          pods.add(
              new Pod(KubeJson.name(pod), node, reviewPort(pod), KubeJson.isBeingDeleted(pod)));
        }
      }
    } catch (KubernetesClientException e) {
      throw new ControlException(503, ApiObjects.explain(e));
    }
    if (pods.isEmpty()) {
      throw new ControlException(
          503,
          "the namespace %s has no proxy%s (see --system-namespace)"
              .formatted(namespace, onlyNode == null ? "" : " on the node " + onlyNode));
    }
    pods.sort(Comparator.comparing(Pod::stopping));
    return pods;
  }

  <T> Results<T> onEach(List<Pod> pods, Task<T> task) {
    Results<T> results = new Results<>(new ArrayList<>(), new TreeMap<>());
    List<Future<T>> calls = pods.stream().map(pod -> callers.submit(() -> task.run(pod))).toList();
    for (int i = 0; i < pods.size(); i++) {
      try {
        results.answers.add(Uninterruptibles.getUninterruptibly(calls.get(i)));
      } catch (ExecutionException e) {
        results.failures.put(
            pods.get(i).node(), String.valueOf(Throwables.getRootCause(e).getMessage()));
      }
    }
    return results;
  }

  Reply call(Pod pod, String method, String target, String body) throws ControlException {
    if (pod.port() == 0) {
      throw new ControlException(503, pod.name() + " has no review port");
    }
    var request = new ByteArrayInputStream(RawHttp.request(method, target, null, body));
    try {
      Pipe pipe = Pipe.open();
      try (Pipe.SourceChannel answer = pipe.source();
          Pipe.SinkChannel sink = pipe.sink();
          PortForward forward =
              client
                  .pods()
                  .inNamespace(namespace)
                  .withName(pod.name())
                  .portForward(pod.port(), Channels.newChannel(request), sink)) {
        CompletableFuture.delayedExecutor(PATIENCE.toSeconds(), TimeUnit.SECONDS)
            .execute(() -> closeLate(sink));
        try {
          return RawHttp.reply(Channels.newInputStream(answer));
        } catch (IOException cutShort) {
          Throwable why = forward.getServerThrowables().stream().findFirst().orElse(cutShort);
          throw new ControlException(503, "no port-forward to " + pod.name() + ": " + explain(why));
        }
      }
    } catch (IOException e) {
      throw new ControlException(503, "no port-forward to " + pod.name() + ": " + explain(e));
    }
  }

  @Override
  public void close() {
    callers.shutdownNow();
    client.close();
  }

  private static int reviewPort(JsonNode pod) {
    return pod.at("/spec/containers/0/ports")
        .valueStream()
        .filter(port -> port.path("name").asText().equals("review"))
        .mapToInt(port -> port.path("containerPort").asInt())
        .findFirst()
        .orElse(0);
  }

  private static String explain(Throwable failure) {
    return failure instanceof KubernetesClientException refused && refused.getCode() == 403
        ? "it is forbidden (ask for the role postern-auditor)"
        : requireNonNullElse(failure.getMessage(), failure.toString());
  }

  private static void closeLate(Pipe.SinkChannel sink) {
    try {
      sink.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
