package dev.postern.engine.upstream;

import java.net.InetAddress;
import java.util.List;

/** Addresses that passed the {@link AddressGuard}, which alone makes them. */
public final class VettedAddresses implements Vetted {
  private final List<InetAddress> addresses;

  VettedAddresses(List<InetAddress> addresses) {
    this.addresses = addresses;
  }

  @Override
  public List<InetAddress> all() {
    return addresses;
  }
}
