package dev.postern.engine.upstream;

import java.net.InetAddress;
import java.util.List;

/** Where a request may go. Only the {@link AddressGuard} makes one. */
public sealed interface Vetted permits VettedAddresses, VettedName {
  /** What the host was found to be, for a reload to check again. */
  List<InetAddress> all();
}
