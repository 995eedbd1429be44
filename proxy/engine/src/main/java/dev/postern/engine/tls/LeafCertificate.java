package dev.postern.engine.tls;

import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.OpenSslCertificateCompressionConfig;
import io.netty.handler.ssl.OpenSslContextOption;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.netty.util.ReferenceCountUtil;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/** One host's certificate, ready to serve. Each engine holds the native context until it ends. */
final class LeafCertificate {
  private static final Duration RENEW_AFTER = Duration.ofHours(12);

  private final Signer signer;
  private final SslContext context;
  private final Instant usableFrom;
  private final Instant renewAt;

  /** The cache, and each thread that is making an engine. At 0 the context is released. */
  private final AtomicInteger holders = new AtomicInteger(1);

  LeafCertificate(AlpnOffer offer, KeyPair key, Signer signer, Instant now, SslProvider provider)
      throws GeneralSecurityException, SSLException {
    this.signer = signer;
    List<X509Certificate> chain = signer.issue(offer.host(), key.getPublic(), now);
    Instant end = chain.get(0).getNotAfter().toInstant();
    Instant due = now.plus(RENEW_AFTER);
    renewAt = due.isBefore(end) ? due : end;
    usableFrom = now.minus(Signer.BACKDATE.dividedBy(2));
    context =
        SslContextBuilder.forServer(key.getPrivate(), chain)
            .sslProvider(provider)
            .protocols(TlsProvider.VERSIONS)
            .applicationProtocolConfig(TlsProvider.alpn(offer.http2()))
            // The defaults would stretch a password and load every public root, for each leaf.
            .keyStoreType("JKS")
            .trustManager(new TrustNobody())
            .sessionCacheSize(16)
            // Nothing in this handshake blocks, so it need not stop for tasks.
            .option(OpenSslContextOption.USE_TASKS, false)
            // Compressing the chain anew for each client costs more than a local link saves.
            .option(
                OpenSslContextOption.CERTIFICATE_COMPRESSION_ALGORITHMS,
                OpenSslCertificateCompressionConfig.newBuilder().build())
            .build();
  }

  boolean isCurrent(Signer current, Instant now) {
    return signer == current && now.isBefore(renewAt) && !now.isBefore(usableFrom);
  }

  /** Null if the cache has already released this leaf. */
  @Nullable SSLEngine newEngine(ByteBufAllocator allocator) {
    if (holders.getAndUpdate(count -> count == 0 ? 0 : count + 1) == 0) {
      return null;
    }
    try {
      // Unlike newEngine's, a handler's engine takes several TLS records in one native call.
      return context.newHandler(allocator).engine();
    } finally {
      release();
    }
  }

  void release() {
    if (holders.decrementAndGet() == 0) {
      ReferenceCountUtil.release(context);
    }
  }

  /** Clients are never asked for certificates. */
  private static final class TrustNobody implements X509TrustManager {
    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type)
        throws CertificateException {
      throw new CertificateException("client certificates are not accepted");
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type)
        throws CertificateException {
      throw new CertificateException("this side is the server");
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
      return new X509Certificate[0];
    }
  }
}
