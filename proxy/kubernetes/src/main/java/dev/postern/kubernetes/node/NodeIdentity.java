package dev.postern.kubernetes.node;

import dev.postern.core.identity.Client;
import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.identity.Evidence;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.kubernetes.api.ApiConnections;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.ResourceCache;
import dev.postern.kubernetes.api.ResourceQuery;
import dev.postern.kubernetes.api.ResourceWatcher;
import dev.postern.kubernetes.api.Watches;
import dev.postern.kubernetes.node.PodResolver.Lookup;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Instant;
import java.util.ArrayList;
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
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Identifies the Pods of one node by their addresses. One thread watches those Pods and the objects
 * they refer to, and resolves each address before its requests arrive.
 */
public final class NodeIdentity implements ClientAuthenticator, Watches, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NodeIdentity.class);

  private record Watch(ResourceWatcher watcher, ResourceCache<ResourceSnapshot> cache) {}

  private final NodeSettings settings;
  private final ResourceWatcher.Source source;
  private final Runnable closeSource;
  private final ScheduledThreadPoolExecutor thread =
      new ScheduledThreadPoolExecutor(
          1, new DefaultThreadFactory("kubernetes", true), new ThreadPoolExecutor.DiscardPolicy());
  private final IdentityTable identities;
  private final Watch pods;
  private final Map<ResourceQuery, Watch> followed = new HashMap<>();
  private final List<ResourceWatcher> others = new ArrayList<>();
  private @Nullable AddressTracker tracker;
  private boolean refreshDue;
  private volatile boolean synced;
  private volatile boolean stale;
  private volatile double secondsOutOfTouch;

  NodeIdentity(NodeSettings settings, ResourceWatcher.Source source, Runnable closeSource) {
    this.settings = settings;
    this.source = source;
    this.closeSource = closeSource;
    thread.setRemoveOnCancelPolicy(true);
    identities = new IdentityTable(thread, settings.podWait());
    pods =
        newWatch(new ResourceQuery(Kind.POD, "", ResourceQuery.Selector.NODE, settings.nodeName()));
  }

  /** Makes no request until {@link #start}. */
  public static NodeIdentity open(NodeSettings settings) throws Misconfigured {
    ApiConnections api = new ApiConnections();
    return new NodeIdentity(settings, api, api::close);
  }

  public void start(PodEvents events) {
    thread.execute(
        () -> {
          tracker = new AddressTracker(identities, events, settings.podWait());
          pods.watcher.list();
        });
    // No event marks the end of a grace period, a failed list, or the expiry of staleAfter.
    thread.scheduleWithFixedDelay(this::refreshSoon, 1, 1, TimeUnit.SECONDS);
  }

  @Override
  public CompletableFuture<Client> authenticate(Evidence evidence) {
    return identities.authenticate(evidence.source());
  }

  @Override
  public boolean learnsCallersLate() {
    return true;
  }

  /** As with the Pods, every caller is denied while such a watch is stale. */
  @Override
  public void follow(ResourceQuery query, ResourceWatcher.Listener listener) {
    thread.execute(
        () -> {
          ResourceWatcher watcher = new ResourceWatcher(query, source, thread, listener);
          others.add(watcher);
          watcher.list();
        });
  }

  public Optional<String> whyNotReady() {
    if (!synced) {
      return Optional.of("this node's Pods are not known yet");
    }
    return stale ? Optional.of("out of touch with the API server") : Optional.empty();
  }

  /** The Pods that have an identity, by their clients' names. */
  public Map<String, Client> knownPods() {
    return identities.answers().values().stream()
        .filter(IdentityResult.Known.class::isInstance)
        .map(answer -> ((IdentityResult.Known) answer).client())
        .collect(Collectors.toMap(Client::name, client -> client, (one, sameName) -> one));
  }

  /** The longest time for which any watch has been disconnected. */
  public double secondsOutOfTouch() {
    return secondsOutOfTouch;
  }

  @Override
  public void close() {
    thread.shutdownNow();
    closeSource.run();
  }

  private Watch newWatch(ResourceQuery query) {
    var cache =
        new ResourceCache<ResourceSnapshot>(
            object -> ResourceSnapshot.read(query.kind(), object, settings.defaultPolicies()),
            this::refreshSoon);
    return new Watch(new ResourceWatcher(query, source, thread, cache), cache);
  }

  /** A burst of events costs one refresh. */
  private void refreshSoon() {
    AddressTracker addresses = tracker;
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
              addresses.denyAll(
                  new IdentityResult.Denied("The proxy cannot identify its callers."));
            }
          }
        });
  }

  private void refresh(AddressTracker addresses) {
    long millis = pods.watcher.outOfTouch().toMillis();
    for (ResourceWatcher other : others) {
      millis = Math.max(millis, other.outOfTouch().toMillis());
    }
    boolean allStale = millis > settings.staleAfter().toMillis();
    for (Watch watch : followed.values()) {
      millis = Math.max(millis, watch.watcher.outOfTouch().toMillis());
    }
    secondsOutOfTouch = millis / 1000.0;
    if (!pods.watcher.hasListed()) {
      return;
    }
    if (allStale) {
      if (!stale) {
        LOG.error("Out of touch with the API server for too long, so every caller is denied");
      }
      stale = true;
      addresses.denyAll(PodResolver.STALE);
      return;
    }
    Set<ResourceQuery> needed = new HashSet<>();
    addresses.update(
        pods.cache.snapshots().stream().map(ResourceSnapshot.Pod.class::cast).toList(),
        new PodResolver(query -> lookUp(query, needed), settings.defaultPolicies()),
        Instant.now());
    for (ResourceQuery query : List.copyOf(followed.keySet())) {
      if (!needed.contains(query)) {
        Optional.ofNullable(followed.remove(query)).ifPresent(watch -> watch.watcher.stop());
      }
    }
    stale = false;
    // An attempt is enough: one Pod's failed look-up must not keep the whole node unready.
    if (followed.values().stream().allMatch(watch -> watch.watcher.hasTried())
        && others.stream().allMatch(ResourceWatcher::hasListed)) {
      synced = true;
    }
  }

  private Lookup lookUp(ResourceQuery query, Set<ResourceQuery> needed) {
    needed.add(query);
    Watch watch = followed.get(query);
    if (watch == null) {
      watch = newWatch(query);
      watch.watcher.list();
      followed.put(query, watch);
    }
    if (!watch.watcher.hasListed()) {
      return new Lookup.Unanswered();
    }
    if (isStale(watch)) {
      return new Lookup.Stale();
    }
    return watch.cache.snapshots().stream()
        .findAny()
        .<Lookup>map(Lookup.Found::new)
        .orElseGet(Lookup.Absent::new);
  }

  private boolean isStale(Watch watch) {
    return watch.watcher.outOfTouch().compareTo(settings.staleAfter()) > 0;
  }
}
