package dev.postern.engine.upstream;

import dev.postern.core.net.Cidr;
import dev.postern.core.net.Host;
import java.net.InetAddress;
import java.util.List;

/**
 * The hosts that are dialled directly although there is an upstream proxy.
 *
 * @param parents names whose subdomains match, while they themselves do not
 */
public record NoProxy(List<Host> names, List<Host> parents, List<Cidr> ranges) {
  boolean lists(Host host) {
    return names.contains(host)
        || parents.stream().anyMatch(parent -> host.name().endsWith("." + parent.name()));
  }

  boolean covers(Host host, List<InetAddress> answers) {
    return lists(host) || (!answers.isEmpty() && answers.stream().allMatch(this::inRange));
  }

  private boolean inRange(InetAddress address) {
    return ranges.stream().anyMatch(range -> range.contains(address));
  }
}
