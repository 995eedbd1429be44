package dev.postern.engine.upstream;

import java.net.InetAddress;
import java.util.List;

/**
 * A host whose name may be sent to the upstream proxy. It promises less than {@link
 * VettedAddresses}: nothing known here speaks against it, but the upstream proxy chooses the
 * address.
 */
public final class VettedName implements Vetted {
  private final List<InetAddress> answers;
  private final UpstreamProxy upstreamProxy;
  private final VettedAddresses proxyAddresses;

  VettedName(
      List<InetAddress> answers, UpstreamProxy upstreamProxy, VettedAddresses proxyAddresses) {
    this.answers = answers;
    this.upstreamProxy = upstreamProxy;
    this.proxyAddresses = proxyAddresses;
  }

  /** Never dialled, and empty if the name has no address here. */
  @Override
  public List<InetAddress> all() {
    return answers;
  }

  public UpstreamProxy upstreamProxy() {
    return upstreamProxy;
  }

  VettedAddresses proxyAddresses() {
    return proxyAddresses;
  }
}
