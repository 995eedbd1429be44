package dev.postern.kubernetes.api;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.net.Backoff;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows one query: a list, then watches, and after any failure a list again. Unlike an informer
 * it stores no objects, knows how long it has been disconnected, and notices a silent connection.
 * Everything runs on the one thread that it is given.
 */
public final class ResourceWatcher {
  /** Makes GET requests to the API server. */
  public interface Source {
    /** Ends when the response does, fails after {@code limit}, and can be cancelled. */
    CompletableFuture<Void> get(
        String target, String accept, Duration limit, Consumer<JsonNode> each);
  }

  /** Receives the query's result and its changes. An exception counts as a failed watch. */
  public interface Listener {
    /** If false, a list fetches at most one item, and serves only to find the current version. */
    boolean needsItems();

    /** A list has arrived. Any number of events may have been missed before it. */
    void listed(JsonNode items);

    void changed(JsonNode object, boolean deleted);
  }

  private static final Logger LOG = LoggerFactory.getLogger(ResourceWatcher.class);
  private static final Duration LIST_LIMIT = Duration.ofSeconds(30);

  private final ResourceQuery query;
  private final Source source;
  private final ScheduledExecutorService thread;
  private final Listener listener;
  private final Backoff backoff = new Backoff(Duration.ofMillis(250), Duration.ofSeconds(5));

  private String version = "";
  private boolean listed;
  private boolean served;
  private @Nullable Long lostAtNanos;
  private @Nullable CompletableFuture<Void> call;

  /** Incremented when a call is cancelled, so that late deliveries from that call are ignored. */
  private int generation;

  public ResourceWatcher(
      ResourceQuery query, Source source, ScheduledExecutorService thread, Listener listener) {
    this.query = query;
    this.source = source;
    this.thread = thread;
    this.listener = listener;
  }

  public boolean hasListed() {
    return listed;
  }

  public boolean hasTried() {
    return listed || lostAtNanos != null;
  }

  public Duration outOfTouch() {
    return lostAtNanos == null ? Duration.ZERO : Duration.ofNanos(System.nanoTime() - lostAtNanos);
  }

  /** Names no resourceVersion: a cached list could be out of date, and revive a deleted Pod. */
  public void list() {
    version = "";
    String target = query.target() + (listener.needsItems() ? "" : "&limit=1");
    request(
        target, query.accept(true, listener.needsItems()), LIST_LIMIT, this::listed, this::watch);
  }

  public void stop() {
    generation++;
    if (call != null) {
      call.cancel(false);
    }
  }

  private void listed(JsonNode list) {
    version = list.required("metadata").required("resourceVersion").asText();
    listener.listed(list.required("items"));
    listed = true;
    served = true;
    if (lostAtNanos != null && logsOutages()) {
      LOG.info("Following {} again", query);
    }
    lostAtNanos = null;
  }

  /**
   * The server is asked to end each watch, so a watch that overruns is dead. The times are a
   * kubelet's: a silent connection is noticed far sooner, by its own health check.
   */
  private void watch() {
    if (version.isEmpty()) {
      failed("the list was cut short");
      return;
    }
    int seconds = ThreadLocalRandom.current().nextInt(300, 600);
    long start = System.nanoTime();
    request(
        "%s&watch=true&allowWatchBookmarks=true&timeoutSeconds=%s&resourceVersion=%s"
            .formatted(query.target(), seconds, version),
        query.accept(false, listener.needsItems()),
        Duration.ofSeconds(seconds + 10L),
        this::apply,
        () -> {
          if (System.nanoTime() - start < TimeUnit.SECONDS.toNanos(1)) {
            failed("the watch ended at once");
          } else {
            backoff.reset();
            watch();
          }
        });
  }

  private void apply(JsonNode event) {
    JsonNode object = event.required("object");
    String type = event.path("type").asText();
    if (type.equals("ERROR")) {
      failed("status " + object.path("code").asInt());
      return;
    }
    version = object.required("metadata").required("resourceVersion").asText();
    if (!type.equals("BOOKMARK")) {
      listener.changed(object, type.equals("DELETED"));
    }
  }

  private void request(
      String target, String accept, Duration limit, Consumer<JsonNode> each, Runnable then) {
    int mine = generation;
    call =
        source.get(
            target, accept, limit, json -> thread.execute(step(mine, () -> each.accept(json))));
    call.whenComplete(
        (done, failure) ->
            thread.execute(step(mine, failure == null ? then : () -> failed(describe(failure)))));
  }

  private Runnable step(int mine, Runnable action) {
    return () -> {
      try {
        if (generation == mine) {
          action.run();
        }
      } catch (RuntimeException e) {
        failed(describe(e));
      }
    };
  }

  private void failed(String why) {
    stop();
    // With no such kind, or no right to it from the start, there are no objects, and only their
    // users are refused.
    if (query.kind().isOwn()
        && (why.equals("status 404") || (why.equals("status 403") && !served))) {
      if (!listed) {
        LOG.warn("Cannot follow {}: {}; going on without them", query, why);
      }
      listener.listed(KubeJson.JSON.createArrayNode());
      listed = true;
      lostAtNanos = null;
    } else if (lostAtNanos == null) {
      lostAtNanos = System.nanoTime();
      // The injector has few watches. Each logs once, until a watch has run its time again.
      if (logsOutages() || !listed || (!listener.needsItems() && !backoff.isFailing())) {
        LOG.warn("Cannot follow {}: {}; trying again", query, why);
      }
    }
    thread.schedule(
        step(generation, this::list), backoff.nextPause().toNanos(), TimeUnit.NANOSECONDS);
  }

  /** An outage breaks every watch at once, so the many watches by name do not log it. */
  private boolean logsOutages() {
    return query.selector() != ResourceQuery.Selector.NAME;
  }

  private static String describe(Throwable failure) {
    Throwable cause =
        failure instanceof CompletionException && failure.getCause() != null
            ? failure.getCause()
            : failure;
    return Objects.requireNonNullElse(cause.getMessage(), cause.getClass().getSimpleName());
  }
}
