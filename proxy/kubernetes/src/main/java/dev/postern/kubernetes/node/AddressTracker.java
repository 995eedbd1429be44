package dev.postern.kubernetes.node;

import java.net.InetAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Tracks which Pod holds each address. An address is reassigned in three steps, so that no
 * connection outlives the change: withdraw the old identity, close its connections, publish the new
 * identity.
 */
final class AddressTracker {
  /** How long a Pod that was never seen to finish, as after a forced deletion, may still run. */
  static final Duration MAX_LINGER = Duration.ofSeconds(30);

  private static final IdentityResult AMBIGUOUS =
      new IdentityResult.Denied("Several Pods on this node have the caller's address.");

  private final IdentityTable identities;
  private final PodEvents events;
  private final Duration podWait;
  private final Map<InetAddress, Instant> suspectUntil = new HashMap<>();
  private Map<InetAddress, Set<String>> holders = Map.of();
  private Map<String, ResourceSnapshot.Pod> live = Map.of();

  AddressTracker(IdentityTable identities, PodEvents events, Duration podWait) {
    this.identities = identities;
    this.events = events;
    this.podWait = podWait;
  }

  void update(Collection<ResourceSnapshot.Pod> pods, PodResolver resolver, Instant now) {
    Map<String, ResourceSnapshot.Pod> nowLive = new HashMap<>();
    Set<String> finished = new HashSet<>();
    Map<InetAddress, Set<String>> nowHolders = new HashMap<>();
    Map<InetAddress, IdentityResult> answers = new HashMap<>();
    for (ResourceSnapshot.Pod pod : pods) {
      if (pod.finished()) {
        finished.add(pod.uid());
      }
      if (!pod.isLiveAt(now)) {
        continue;
      }
      nowLive.put(pod.uid(), pod);
      if (pod.addresses().isEmpty()) {
        // Start the Pod's look-ups early, so that they are done by the time it has an address.
        resolver.of(pod, InetAddress.getLoopbackAddress());
      }
      for (InetAddress address : pod.addresses()) {
        nowHolders.computeIfAbsent(address, first -> new HashSet<>()).add(pod.uid());
        answers.merge(
            address,
            resolver.of(pod, address),
            (one, other) -> one.equals(other) ? one : AMBIGUOUS);
      }
    }
    handOver(nowHolders, finished, now);
    boolean changed = identities.publish(answers, IdentityTable.UNKNOWN);
    live.keySet().stream().filter(uid -> !nowLive.containsKey(uid)).forEach(events::ended);
    live = nowLive;
    if (changed) {
      events.changed();
    }
  }

  /** Denies every caller. The holders are remembered, for comparison with the next update. */
  void denyAll(IdentityResult.Denied why) {
    if (identities.publish(Map.of(), why)) {
      events.changed();
    }
  }

  private void handOver(Map<InetAddress, Set<String>> next, Set<String> finished, Instant now) {
    suspectUntil.values().removeIf(now::isAfter);
    Map<InetAddress, Duration> toClose = new HashMap<>();
    holders.forEach(
        (address, uids) -> {
          if (!uids.equals(next.get(address))) {
            toClose.put(address, Duration.ZERO);
            if (!finished.containsAll(uids)) {
              suspectUntil.put(address, now.plus(MAX_LINGER));
            }
          }
        });
    for (InetAddress address : next.keySet()) {
      if (!holders.containsKey(address)) {
        // A new Pod may connect up to podWait before it is known. Older connections are not its
        // own.
        toClose.put(address, suspectUntil.containsKey(address) ? Duration.ZERO : podWait);
      }
    }
    Map<InetAddress, IdentityResult> withdrawn = new HashMap<>(identities.answers());
    if (withdrawn.keySet().removeAll(toClose.keySet())) {
      identities.publish(withdrawn, IdentityTable.UNKNOWN);
    }
    toClose.forEach(events::disconnect);
    holders = next;
  }
}
