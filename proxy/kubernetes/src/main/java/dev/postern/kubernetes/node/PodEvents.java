package dev.postern.kubernetes.node;

import java.net.InetAddress;
import java.time.Duration;

/** What the rest of the proxy does as Pods come and go. Called on one thread, never a loop's. */
public interface PodEvents {
  /** Closes the address's connections that are at least this old, and returns once they are. */
  void disconnect(InetAddress address, Duration minimumAge);

  void ended(String podUid);

  /** Some address now gets another answer. */
  void changed();
}
