package dev.postern.engine.upstream;

import io.netty.channel.EventLoop;
import io.netty.handler.codec.dns.DnsRecord;
import io.netty.resolver.dns.DefaultDnsCache;
import io.netty.resolver.dns.DnsCacheEntry;
import java.net.InetAddress;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.BiConsumer;

/**
 * Netty's cache has no size, and under a wildcard rule a sandbox chooses the names. For one loop.
 */
final class BoundedDnsCache extends DefaultDnsCache {
  private final int maxNames;
  private final BiConsumer<String, InetAddress> onAddress;
  private final Set<String> oldestFirst = new LinkedHashSet<>();

  /** {@code onAddress} sees each address as it arrives, which Netty tells to the cache alone. */
  BoundedDnsCache(int maxNames, int maxTtlSeconds, BiConsumer<String, InetAddress> onAddress) {
    super(0, maxTtlSeconds, 0);
    this.maxNames = maxNames;
    this.onAddress = onAddress;
  }

  @Override
  public DnsCacheEntry cache(
      String name, DnsRecord[] additionals, InetAddress address, long ttl, EventLoop loop) {
    onAddress.accept(name, address);
    oldestFirst.remove(name);
    oldestFirst.add(name);
    if (oldestFirst.size() > maxNames) {
      String oldest = oldestFirst.iterator().next();
      oldestFirst.remove(oldest);
      clear(oldest);
    }
    return super.cache(name, additionals, address, ttl, loop);
  }
}
