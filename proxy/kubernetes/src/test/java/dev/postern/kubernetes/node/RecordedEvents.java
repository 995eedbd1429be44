package dev.postern.kubernetes.node;

import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

class RecordedEvents implements PodEvents {
  final List<String> seen = new CopyOnWriteArrayList<>();

  @Override
  public void disconnect(InetAddress address, Duration minimumAge) {
    seen.add("close " + address.getHostAddress() + " from " + minimumAge.toSeconds() + "s");
  }

  @Override
  public void ended(String podUid) {
    seen.add("ended " + podUid);
  }

  @Override
  public void changed() {
    seen.add("changed");
  }
}
