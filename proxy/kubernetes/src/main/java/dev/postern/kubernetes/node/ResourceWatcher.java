package dev.postern.kubernetes.node;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one query's result current: a list, then watches, and after any failure a list again.
 * Unlike an informer it knows how long it has been out of touch, and notices a silent connection.
 * Everything runs on the one thread that it is given.
 */
final class ResourceWatcher {
  interface Source {
    /** Ends when the response does, fails after {@code limit}, and can be cancelled. */
    CompletableFuture<Void> get(
        String target, String accept, Duration limit, Consumer<JsonNode> each);
  }

  private static final Logger LOG = LoggerFactory.getLogger(ResourceWatcher.class);
  private static final Duration LIST_LIMIT = Duration.ofSeconds(30);
  private static final long FIRST_RETRY_MILLIS = 250;
  private static final long LAST_RETRY_MILLIS = 5000;

  private final Query query;
  private final Source source;
  private final Function<JsonNode, ResourceSnapshot> reader;
  private final ScheduledExecutorService thread;
  private final Runnable onChange;
  private Map<String, ResourceSnapshot> byUid = Map.of();
  private String version = "";
  private boolean listed;
  private @Nullable Long lostAtNanos;
  private long retryMillis = FIRST_RETRY_MILLIS;
  private @Nullable CompletableFuture<Void> call;

  /** Counts up whenever a call is given up, so that what it still delivers is ignored. */
  private int generation;

  ResourceWatcher(
      Query query,
      Source source,
      Function<JsonNode, ResourceSnapshot> reader,
      ScheduledExecutorService thread,
      Runnable onChange) {
    this.query = query;
    this.source = source;
    this.reader = reader;
    this.thread = thread;
    this.onChange = onChange;
  }

  Collection<ResourceSnapshot> facts() {
    return byUid.values();
  }

  boolean hasListed() {
    return listed;
  }

  boolean hasTried() {
    return listed || lostAtNanos != null;
  }

  Duration outOfTouch() {
    return lostAtNanos == null ? Duration.ZERO : Duration.ofNanos(System.nanoTime() - lostAtNanos);
  }

  /** Names no version: a cached list could be older than what is known, and revive a Pod. */
  void list() {
    version = "";
    request(query.target(), query.accept(true), LIST_LIMIT, this::replace, this::watch);
  }

  void stop() {
    generation++;
    if (call != null) {
      call.cancel(false);
    }
  }

  private void replace(JsonNode list) {
    version = list.required("metadata").required("resourceVersion").asText();
    Map<String, ResourceSnapshot> all = new HashMap<>();
    list.required("items").forEach(item -> all.put(uid(item), reader.apply(item)));
    byUid = all;
    listed = true;
    if (lostAtNanos != null && query.kind() == Query.Kind.PODS) {
      LOG.info("Following {} again", query);
    }
    lostAtNanos = null;
    onChange.run();
  }

  /** The server is asked to end each watch, so one that lasts longer is a dead connection. */
  private void watch() {
    if (version.isEmpty()) {
      failed("the list was cut short");
      return;
    }
    int seconds = ThreadLocalRandom.current().nextInt(40, 50);
    long start = System.nanoTime();
    request(
        "%s&watch=true&allowWatchBookmarks=true&timeoutSeconds=%s&resourceVersion=%s"
            .formatted(query.target(), seconds, version),
        query.accept(false),
        Duration.ofSeconds(seconds + 10L),
        this::apply,
        () -> {
          if (System.nanoTime() - start < TimeUnit.SECONDS.toNanos(1)) {
            failed("the watch ended at once");
          } else {
            retryMillis = FIRST_RETRY_MILLIS;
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
    if (type.equals("DELETED")) {
      byUid.remove(uid(object));
      onChange.run();
    } else if (!type.equals("BOOKMARK")) {
      ResourceSnapshot fact = reader.apply(object);
      if (!fact.equals(byUid.put(uid(object), fact))) {
        onChange.run();
      }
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
    if (lostAtNanos == null) {
      lostAtNanos = System.nanoTime();
      // An outage fails every mirror at once, and the one of the Pods speaks for them.
      if (query.kind() == Query.Kind.PODS || !listed) {
        LOG.warn("Cannot follow {}: {}; trying again", query, why);
      }
      onChange.run();
    }
    long delay = ThreadLocalRandom.current().nextLong(retryMillis / 2, retryMillis);
    retryMillis = Math.min(LAST_RETRY_MILLIS, retryMillis * 2);
    thread.schedule(step(generation, this::list), delay, TimeUnit.MILLISECONDS);
  }

  private static String uid(JsonNode object) {
    return object.required("metadata").required("uid").asText();
  }

  private static String describe(Throwable failure) {
    Throwable cause =
        failure instanceof CompletionException && failure.getCause() != null
            ? failure.getCause()
            : failure;
    return Objects.requireNonNullElse(cause.getMessage(), cause.getClass().getSimpleName());
  }
}
