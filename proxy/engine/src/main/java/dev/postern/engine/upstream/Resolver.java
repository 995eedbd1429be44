package dev.postern.engine.upstream;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.google.common.base.Throwables;
import dev.postern.core.net.Host;
import dev.postern.core.net.Limits;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.Transport;
import io.netty.channel.ChannelException;
import io.netty.channel.EventLoop;
import io.netty.resolver.ResolvedAddressTypes;
import io.netty.resolver.dns.DnsNameResolver;
import io.netty.resolver.dns.DnsNameResolverBuilder;
import io.netty.resolver.dns.DnsNameResolverChannelStrategy;
import io.netty.resolver.dns.NoopAuthoritativeDnsServerCache;
import io.netty.resolver.dns.NoopDnsCnameCache;
import io.netty.resolver.dns.SequentialDnsServerAddressStreamProvider;
import io.netty.util.concurrent.Future;
import java.net.InetAddress;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds a host's addresses without blocking its event loop. The answers are not yet vetted. */
public final class Resolver {
  private static final Logger LOG = LoggerFactory.getLogger(Resolver.class);
  private static final int MAX_TTL_SECONDS = 300;

  /** Behind an upstream proxy, queries for outside names may simply be dropped. */
  private static final long GLANCE_MILLIS = 1000;

  /** How long one address family waits for the other: RFC 8305, 3. */
  private static final long RESOLUTION_DELAY_MILLIS = 50;

  private final Map<String, Lookup> lookups = new LinkedHashMap<>();
  private final Limits limits;
  private final Map<Host, List<InetAddress>> fixed;
  private final DnsNameResolver dns;
  private final EventLoop loop;
  private final @Nullable UpstreamProxySettings upstreamProxy;
  private final Cache<Host, Boolean> unknown =
      Caffeine.newBuilder()
          .maximumSize(4096)
          .expireAfterWrite(Duration.ofSeconds(30))
          .executor(Runnable::run)
          .build();

  public Resolver(EventLoop loop, UpstreamSettings settings, Limits limits) {
    this.loop = loop;
    this.limits = limits;
    upstreamProxy = settings.upstreamProxy();
    fixed = settings.hosts();
    DnsNameResolverBuilder builder =
        new DnsNameResolverBuilder(loop)
            .datagramChannelFactory(() -> OutboundSockets.counted(Transport.newDatagramSocket()))
            .socketChannelFactory(() -> OutboundSockets.counted(Transport.newSocket()))
            // A fresh source port for each lookup makes answers harder to forge.
            .datagramChannelStrategy(DnsNameResolverChannelStrategy.ChannelPerResolution)
            // With a search domain, an allowed name could become a service of the cluster.
            .searchDomains(List.of())
            .ndots(1)
            .resolvedAddressTypes(ResolvedAddressTypes.IPV4_PREFERRED)
            .completeOncePreferredResolved(false)
            .decodeIdn(false)
            .resolveCache(new BoundedDnsCache(limits.maxDnsNames(), MAX_TTL_SECONDS, this::arrived))
            .cnameCache(NoopDnsCnameCache.INSTANCE)
            .authoritativeDnsServerCache(NoopAuthoritativeDnsServerCache.INSTANCE)
            .queryTimeoutMillis(limits.dnsTimeout().toMillis());
    if (!settings.dnsServers().isEmpty()) {
      builder.nameServerProvider(
          new SequentialDnsServerAddressStreamProvider(settings.dnsServers()));
    }
    dns = builder.build();
  }

  /** Empty for a name that has no address here, but that the upstream proxy may know. */
  public CompletableFuture<Answers> resolve(Host host) {
    makeRoom();
    InetAddress literal = host.address();
    List<InetAddress> known = literal != null ? List.of(literal) : fixed.get(host);
    if (known != null) {
      return CompletableFuture.completedFuture(Answers.of(known));
    }
    boolean direct = upstreamProxy == null || upstreamProxy.noProxy().lists(host);
    return direct ? lookUp(host, RESOLUTION_DELAY_MILLIS) : glance(host);
  }

  /**
   * The upstream proxy may dial any of the name's addresses, so both families get the whole glance
   * to answer, and what comes later counts only for later requests.
   */
  private CompletableFuture<Answers> glance(Host host) {
    if (unknown.getIfPresent(host) != null) {
      return CompletableFuture.completedFuture(Answers.of(List.of()));
    }
    var answers = new CompletableFuture<Answers>();
    Runnable giveUp =
        () -> {
          Lookup lookup = lookups.get(host.name());
          if (lookup != null) {
            lookup.stopWaiting();
          }
          if (!answers.isDone()) {
            unknown.put(host, true);
            answers.complete(Answers.of(List.of()));
          }
        };
    Future<?> deadline = loop.schedule(giveUp, GLANCE_MILLIS, TimeUnit.MILLISECONDS);
    lookUp(host, GLANCE_MILLIS)
        .whenComplete(
            (found, failure) -> {
              deadline.cancel(false);
              if (failure != null) {
                giveUp.run();
              } else {
                unknown.invalidate(host);
                answers.complete(Answers.of(found.addresses()));
              }
            });
    return answers;
  }

  private CompletableFuture<Answers> lookUp(Host host, long delayMillis) {
    // Each lookup has a socket, so a burst of requests shares one.
    Lookup shared = lookups.get(host.name());
    if (shared != null) {
      return shared.answers();
    }
    Future<List<InetAddress>> query = dns.resolveAll(host.name());
    if (query.isSuccess()) {
      return CompletableFuture.completedFuture(Answers.of(query.getNow()));
    }
    Lookup lookup = new Lookup(query, delayMillis);
    lookups.put(host.name(), lookup);
    query.addListener(
        done -> {
          lookups.remove(host.name(), lookup);
          if (done.isSuccess()) {
            lookup.finish(query.getNow());
          } else {
            lookup.fail(failure(host, done.cause()));
          }
        });
    return lookup.answers();
  }

  private void arrived(String name, InetAddress address) {
    Lookup lookup = lookups.get(name);
    if (lookup != null) {
      lookup.add(address, loop);
    }
  }

  /** A lookup outlives a cancelled request, and the oldest is the likeliest to be abandoned. */
  private void makeRoom() {
    if (!lookups.isEmpty() && OutboundSockets.areTooMany(limits)) {
      lookups.values().iterator().next().cancel();
    }
  }

  private static Refused failure(Host host, Throwable cause) {
    LOG.debug(
        "The lookup of {} failed: {} ({})",
        host,
        cause.toString(),
        String.valueOf(cause.getCause()));
    if (cause instanceof CancellationException
        || Throwables.getCausalChain(cause).stream().anyMatch(ChannelException.class::isInstance)) {
      return OutboundSockets.exhausted();
    }
    return new Refused(
        Reason.UPSTREAM_DNS,
        DnsNameResolver.isTimeoutError(cause)
            ? "The DNS lookup of " + host + " timed out."
            : "DNS has no address for " + host + ".");
  }
}
