package dev.postern.kubernetes.node;

import dev.postern.core.identity.Client;
import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.kubernetes.node.Lineage.Lookup;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.net.InetAddress;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Identifies the Pods of one node by their addresses. One thread mirrors those Pods and what they
 * refer to, and works out every address's answer ahead of its requests.
 */
public final class NodeIdentity implements ClientAuthenticator, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NodeIdentity.class);

  private final NodeSettings settings;
  private final ResourceWatcher.Source source;
  private final Runnable closeSource;
  private final ScheduledThreadPoolExecutor thread =
      new ScheduledThreadPoolExecutor(
          1, new DefaultThreadFactory("kubernetes", true), new ThreadPoolExecutor.DiscardPolicy());
  private final Directory directory;
  private final ResourceWatcher pods;
  private final Map<Query, ResourceWatcher> followed = new HashMap<>();
  private @Nullable Occupancy occupancy;
  private boolean refreshDue;
  private volatile boolean synced;
  private volatile boolean stale;
  private volatile double secondsOutOfTouch;

  NodeIdentity(NodeSettings settings, ResourceWatcher.Source source, Runnable closeSource) {
    this.settings = settings;
    this.source = source;
    this.closeSource = closeSource;
    thread.setRemoveOnCancelPolicy(true);
    directory = new Directory(thread, settings.podWait());
    pods = mirror(Query.podsOn(settings.nodeName()));
  }

  /** Knows no Pod until it is started. */
  public static NodeIdentity open(NodeSettings settings) throws Misconfigured {
    ApiConnections api = new ApiConnections();
    return new NodeIdentity(settings, api, api::close);
  }

  public void start(PodEvents events) {
    thread.execute(
        () -> {
          occupancy = new Occupancy(directory, events, settings.podWait());
          pods.list();
        });
    // Grace periods and trust run out with no event.
    thread.scheduleWithFixedDelay(this::refreshSoon, 1, 1, TimeUnit.SECONDS);
  }

  @Override
  public CompletableFuture<Client> authenticate(
      InetAddress address, @Nullable String proxyPassword) {
    return directory.authenticate(address);
  }

  public Optional<String> whyNotReady() {
    if (!synced) {
      return Optional.of("this node's Pods are not known yet");
    }
    return stale ? Optional.of("out of touch with the API server") : Optional.empty();
  }

  public long knownPods() {
    return directory.answers().values().stream()
        .filter(Answer.Known.class::isInstance)
        .map(answer -> ((Answer.Known) answer).client().id())
        .distinct()
        .count();
  }

  /** Of the watch that has been broken for longest. */
  public double secondsOutOfTouch() {
    return secondsOutOfTouch;
  }

  @Override
  public void close() {
    thread.shutdownNow();
    closeSource.run();
  }

  private ResourceWatcher mirror(Query query) {
    return new ResourceWatcher(
        query,
        source,
        object -> ResourceSnapshot.read(query.kind(), object, settings.defaultPolicies()),
        thread,
        this::refreshSoon);
  }

  /** A burst of events costs one refresh. */
  private void refreshSoon() {
    Occupancy addresses = occupancy;
    if (refreshDue || addresses == null) {
      return;
    }
    refreshDue = true;
    thread.execute(
        () -> {
          refreshDue = false;
          try {
            refresh(addresses);
          } catch (RuntimeException e) {
            if (!thread.isShutdown()) {
              LOG.error("Cannot work out this node's identities, so all are denied", e);
              addresses.denyAll(new Answer.Denied("The proxy cannot identify its callers."));
            }
          }
        });
  }

  private void refresh(Occupancy addresses) {
    long millis = pods.outOfTouch().toMillis();
    for (ResourceWatcher mirror : followed.values()) {
      millis = Math.max(millis, mirror.outOfTouch().toMillis());
    }
    secondsOutOfTouch = millis / 1000.0;
    if (!pods.hasListed()) {
      return;
    }
    if (isStale(pods)) {
      if (!stale) {
        LOG.error("Out of touch with the API server for too long, so every caller is denied");
      }
      stale = true;
      addresses.denyAll(Lineage.STALE);
      return;
    }
    Set<Query> needed = new HashSet<>();
    addresses.update(
        pods.facts().stream().map(ResourceSnapshot.Pod.class::cast).toList(),
        new Lineage(query -> lookUp(query, needed), settings.defaultPolicies()),
        Instant.now());
    for (Query query : List.copyOf(followed.keySet())) {
      if (!needed.contains(query)) {
        Optional.ofNullable(followed.remove(query)).ifPresent(ResourceWatcher::stop);
      }
    }
    stale = false;
    // Tried is enough: one Pod whose look-up fails must not keep the node's others waiting.
    if (followed.values().stream().allMatch(ResourceWatcher::hasTried)) {
      synced = true;
    }
  }

  private Lookup lookUp(Query query, Set<Query> needed) {
    needed.add(query);
    ResourceWatcher mirror = followed.get(query);
    if (mirror == null) {
      mirror = mirror(query);
      mirror.list();
      followed.put(query, mirror);
    }
    if (!mirror.hasListed()) {
      return new Lookup.Unanswered();
    }
    if (isStale(mirror)) {
      return new Lookup.Stale();
    }
    return mirror.facts().stream()
        .findAny()
        .<Lookup>map(Lookup.Found::new)
        .orElseGet(Lookup.Absent::new);
  }

  private boolean isStale(ResourceWatcher mirror) {
    return mirror.outOfTouch().compareTo(settings.staleAfter()) > 0;
  }
}
