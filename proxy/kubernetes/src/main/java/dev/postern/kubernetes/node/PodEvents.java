package dev.postern.kubernetes.node;

import java.net.InetAddress;
import java.time.Duration;

/** Tells the proxy of changes to Pods. Called on one thread, which is not an event loop. */
public interface PodEvents {
  /** Closes the address's connections that are at least this old, and waits until they close. */
  void disconnect(InetAddress address, Duration minimumAge);

  void ended(String podUid);

  /** The identity of some address has changed. */
  void changed();
}
