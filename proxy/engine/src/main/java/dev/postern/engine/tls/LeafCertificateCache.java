package dev.postern.engine.tls;

import com.github.benmanes.caffeine.cache.AsyncCache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.RemovalCause;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.SslProvider;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.time.Clock;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The certificates that sandboxes see: one for each offer, on one key that is never stored. */
public final class LeafCertificateCache implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LeafCertificateCache.class);
  private static final int MAX_LEAVES = 1024;
  private static final int MAX_DENIED_LEAVES = 128;
  private static final int MAX_ATTEMPTS = 8;

  private final CertificateAuthority ca;
  private final Clock clock;
  private final Supplier<SslProvider> provider;
  private final Partition allowed;

  /** Kept apart, so that denied names neither evict allowed ones nor delay their signing. */
  private final Partition denied;

  private record Partition(AsyncCache<AlpnOffer, LeafCertificate> cache, Queue<Runnable> toSign) {}

  /** One thread, so that a sandbox which invents host names cannot take every core. */
  private final ExecutorService signing =
      Executors.newSingleThreadExecutor(new DefaultThreadFactory("leaf-signer", true));

  // Only the signing thread touches these two.
  private @Nullable KeyPair key;
  private boolean failing;

  public LeafCertificateCache(CertificateAuthority ca, Clock clock) {
    this(
        ca,
        clock,
        () -> TlsProvider.isNative() ? SslProvider.OPENSSL_REFCNT : SslProvider.JDK,
        MAX_LEAVES);
  }

  LeafCertificateCache(
      CertificateAuthority ca, Clock clock, Supplier<SslProvider> provider, int maxLeaves) {
    this.ca = ca;
    this.clock = clock;
    this.provider = provider;
    allowed = new Partition(newCache(maxLeaves), new ConcurrentLinkedQueue<>());
    denied = new Partition(newCache(MAX_DENIED_LEAVES), new ConcurrentLinkedQueue<>());
  }

  private static AsyncCache<AlpnOffer, LeafCertificate> newCache(int maxLeaves) {
    return Caffeine.newBuilder()
        .maximumSize(maxLeaves)
        .executor(Runnable::run)
        .removalListener(
            (@Nullable AlpnOffer offer, @Nullable LeafCertificate leaf, RemovalCause cause) -> {
              if (leaf != null) {
                leaf.release();
              }
            })
        .buildAsync();
  }

  /**
   * A server engine for this offer; the future is already complete if its leaf is cached. An {@code
   * SslHandler} in a pipeline frees the engine. An engine that never reaches a pipeline must be
   * given to {@code ReferenceCountUtil.release}.
   */
  public CompletableFuture<SSLEngine> engine(AlpnOffer offer, ByteBufAllocator allocator) {
    return engine(allowed, offer, allocator, MAX_ATTEMPTS);
  }

  /** As {@link #engine}, for a connection whose requests will be refused. */
  public CompletableFuture<SSLEngine> engineForRefusal(
      AlpnOffer offer, ByteBufAllocator allocator) {
    return engine(
        allowed.cache().asMap().containsKey(offer) ? allowed : denied,
        offer,
        allocator,
        MAX_ATTEMPTS);
  }

  /** Makes the leaves' key in the background, ahead of the first handshake. */
  public void prepare() {
    try {
      signing.execute(this::key);
    } catch (RejectedExecutionException closed) {
      // The proxy has already stopped.
    }
  }

  public boolean has(AlpnOffer offer) {
    return allowed.cache().asMap().containsKey(offer) || denied.cache().asMap().containsKey(offer);
  }

  private CompletableFuture<SSLEngine> engine(
      Partition partition, AlpnOffer offer, ByteBufAllocator allocator, int attempts) {
    CompletableFuture<LeafCertificate> cached =
        partition.cache().get(offer, (missing, unused) -> sign(partition, missing));
    return cached.thenCompose(
        leaf -> {
          SSLEngine engine =
              leaf.isCurrent(ca.signer(), clock.instant()) ? leaf.newEngine(allocator) : null;
          if (engine != null) {
            return CompletableFuture.completedFuture(engine);
          }
          partition.cache().asMap().remove(offer, cached);
          return attempts > 1
              ? engine(partition, offer, allocator, attempts - 1)
              : CompletableFuture.failedFuture(
                  new SSLException("no lasting leaf for " + offer.host()));
        });
  }

  private CompletableFuture<LeafCertificate> sign(Partition partition, AlpnOffer offer) {
    CompletableFuture<LeafCertificate> leaf = new CompletableFuture<>();
    partition.toSign().add(() -> sign(offer, leaf));
    try {
      signing.execute(this::signNext);
    } catch (RejectedExecutionException e) {
      leaf.cancel(false);
    }
    return leaf;
  }

  private void signNext() {
    Runnable next = allowed.toSign().poll();
    (next != null ? next : denied.toSign().remove()).run();
  }

  private void sign(AlpnOffer offer, CompletableFuture<LeafCertificate> leaf) {
    try {
      leaf.complete(
          new LeafCertificate(offer, key(), ca.signer(), clock.instant(), provider.get()));
      failing = false;
    } catch (GeneralSecurityException | SSLException | RuntimeException e) {
      if (!failing) {
        LOG.error("Cannot make a certificate for {}: {}", offer.host(), e.getMessage());
      }
      failing = true;
      // Caffeine prints a stack trace for every failure but a cancellation.
      leaf.completeExceptionally(new CancellationException(e.getMessage()).initCause(e));
    }
  }

  private KeyPair key() {
    if (key == null) {
      key = Certificates.newKey();
    }
    return key;
  }

  /** Connections that are open keep their engines. */
  @Override
  public void close() {
    signing.shutdown();
    allowed.cache().synchronous().invalidateAll();
    denied.cache().synchronous().invalidateAll();
  }
}
