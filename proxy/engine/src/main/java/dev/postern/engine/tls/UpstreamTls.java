package dev.postern.engine.tls;

import dev.postern.core.net.Authority;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.SSLException;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** TLS to origins. The chain and the name are always verified: there is no switch. */
public final class UpstreamTls {
  private static final Logger LOG = LoggerFactory.getLogger(UpstreamTls.class);

  /** Sessions are kept by host and port. Resuming one skips verification, so they are brief. */
  private static final int SESSION_SECONDS = 300;

  private static final int MAX_SESSIONS = 1024;

  private final SslContext http1;
  private final SslContext http2;

  /** Trusts the certificates in {@code caFiles} beside the system's roots. */
  public UpstreamTls(List<Path> caFiles) throws Misconfigured {
    this(caFiles, TlsProvider.isNative() ? SslProvider.OPENSSL : SslProvider.JDK);
  }

  UpstreamTls(List<Path> caFiles, SslProvider provider) throws Misconfigured {
    try {
      TrustManager trust = trust(caFiles);
      http1 = context(provider, trust, false);
      http2 = context(provider, trust, true);
    } catch (GeneralSecurityException | IOException e) {
      throw new Misconfigured("cannot set up TLS to origins: " + e.getMessage(), e);
    }
  }

  /** A client handler that accepts only a certificate for this host name or address. */
  public SslHandler handler(ByteBufAllocator allocator, Authority origin, boolean offerHttp2) {
    return (offerHttp2 ? http2 : http1).newHandler(allocator, origin.host().name(), origin.port());
  }

  private static SslContext context(SslProvider provider, TrustManager trust, boolean offerHttp2)
      throws SSLException {
    return SslContextBuilder.forClient()
        .sslProvider(provider)
        .protocols(TlsProvider.VERSIONS)
        .trustManager(trust)
        .endpointIdentificationAlgorithm("HTTPS")
        .applicationProtocolConfig(TlsProvider.alpn(offerHttp2))
        .sessionCacheSize(MAX_SESSIONS)
        .sessionTimeout(SESSION_SECONDS)
        .build();
  }

  private static TrustManager trust(List<Path> caFiles)
      throws Misconfigured, GeneralSecurityException, IOException {
    KeyStore roots = KeyStore.getInstance("JKS");
    roots.load(null, null);
    for (Path file : caFiles) {
      for (X509Certificate root : Pem.read(file, "this entry of upstream.caFiles").certificates()) {
        roots.setCertificateEntry(Integer.toString(roots.size()), root);
      }
    }
    for (byte[] der : SystemRoots.encoded()) {
      try {
        roots.setCertificateEntry(Integer.toString(roots.size()), Pem.certificate(der));
      } catch (CertificateException e) {
        LOG.debug("Skipping a system root that the JDK cannot parse", e);
      }
    }
    TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
    factory.init(roots);
    return factory.getTrustManagers()[0];
  }
}
