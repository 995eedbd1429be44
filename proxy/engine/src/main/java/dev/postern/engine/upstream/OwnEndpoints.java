package dev.postern.engine.upstream;

import dev.postern.core.net.AddressClass;
import dev.postern.core.net.Authority;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Where Postern itself, its secret stores and its upstream proxy listen. No rule reaches these. */
public final class OwnEndpoints {
  private static final Logger LOG = LoggerFactory.getLogger(OwnEndpoints.class);

  private final List<Authority> stores;
  private final @Nullable UpstreamProxy upstreamProxy;
  private final Set<Integer> ports = ConcurrentHashMap.newKeySet();
  private volatile Set<InetAddress> machine = Set.of();
  private final Map<Authority, List<InetAddress>> storeAddresses = new ConcurrentHashMap<>();

  public OwnEndpoints(List<Authority> stores, @Nullable UpstreamProxy upstreamProxy) {
    this.stores = List.copyOf(stores);
    this.upstreamProxy = upstreamProxy;
  }

  public void addPort(int port) {
    ports.add(port);
  }

  /** Looks the addresses up again. It blocks, and keeps what it knew if a lookup fails. */
  public void refresh() {
    if (upstreamProxy != null) {
      upstreamProxy.refresh();
    }
    try {
      machine =
          NetworkInterface.networkInterfaces()
              .flatMap(NetworkInterface::inetAddresses)
              .collect(Collectors.toUnmodifiableSet());
    } catch (SocketException e) {
      LOG.debug("Cannot list this machine's addresses: {}", e.getMessage());
    }
    for (Authority store : stores) {
      try {
        // The JDK's resolver, search domains and all, since that is how a store is reached.
        storeAddresses.put(store, List.of(InetAddress.getAllByName(store.host().name())));
      } catch (UnknownHostException e) {
        LOG.debug("Cannot look up a secret store's address: {}", e.getMessage());
      }
    }
  }

  boolean isThisMachine(InetAddress address) {
    return address.isLoopbackAddress() || machine.contains(address);
  }

  @Nullable UpstreamProxy upstreamProxy() {
    return upstreamProxy;
  }

  /** By name alone, for a host that has no address here. */
  boolean includes(Authority target) {
    return stores.contains(target)
        || (upstreamProxy != null && target.equals(upstreamProxy.authority()));
  }

  boolean includes(Authority target, InetAddress address, AddressClass kind) {
    if (isGateway(target.port(), address)) {
      return true;
    }
    if (ports.contains(target.port()) && isThisMachine(address)) {
      return true;
    }
    for (Authority store : stores) {
      if (store.port() == target.port() && (store.equals(target) || isAt(store, address, kind))) {
        return true;
      }
    }
    return false;
  }

  private boolean isAt(Authority store, InetAddress address, AddressClass kind) {
    List<InetAddress> known = storeAddresses.getOrDefault(store, List.of());
    // A public address may be a load balancer that the store shares with other names.
    return (kind != AddressClass.PUBLIC && known.contains(address))
        // A server on this machine may answer on every one of the machine's addresses.
        || (isThisMachine(address) && known.stream().anyMatch(this::isThisMachine));
  }

  /** A sandbox that could talk to the upstream proxy could ask it for any host. */
  private boolean isGateway(int port, InetAddress address) {
    return upstreamProxy != null
        && upstreamProxy.authority().port() == port
        && upstreamProxy.addresses().stream()
            .map(AddressClass::unwrap)
            .anyMatch(its -> its.equals(address) || (isThisMachine(its) && isThisMachine(address)));
  }
}
