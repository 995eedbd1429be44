package dev.postern.engine.tls;

import com.google.common.base.Suppliers;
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
import java.security.cert.PKIXBuilderParameters;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import javax.net.ssl.CertPathTrustManagerParameters;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509ExtendedTrustManager;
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
  private final SslProvider provider;

  /** Made on first use, since few origins need it and it would slow every start. */
  private final Supplier<Optional<UpstreamTls>> fallback;

  /** Trusts the certificates in {@code caFiles} beside the system's roots. */
  public UpstreamTls(List<Path> caFiles) throws Misconfigured {
    this(caFiles, TlsProvider.isNative() ? SslProvider.OPENSSL : SslProvider.JDK);
  }

  UpstreamTls(List<Path> caFiles, SslProvider provider) throws Misconfigured {
    this(trust(caFiles), provider);
  }

  private UpstreamTls(TrustManager trust, SslProvider provider) throws Misconfigured {
    this.provider = provider;
    try {
      http1 = context(provider, trust, false);
      http2 = context(provider, trust, true);
    } catch (GeneralSecurityException | IOException e) {
      throw cannotSetUp(e);
    }
    fallback = provider == SslProvider.JDK ? Optional::empty : Suppliers.memoize(() -> jdk(trust));
  }

  /** A client handler that accepts only a certificate for this host name or address. */
  public SslHandler handler(ByteBufAllocator allocator, Authority origin, boolean offerHttp2) {
    SslHandler handler =
        (offerHttp2 ? http2 : http1).newHandler(allocator, origin.host().name(), origin.port());
    ServerNames.indicate(handler.engine(), origin.host());
    if (provider == SslProvider.JDK) {
      SSLParameters parameters = handler.engine().getSSLParameters();
      parameters.setAlgorithmConstraints(new MinimumStrength());
      handler.engine().setSSLParameters(parameters);
    }
    return handler;
  }

  /**
   * The JDK's TLS, with the same versions and verification. It has what Netty's BoringSSL does not
   * offer, such as ChaCha20 in TLS 1.2, X448, and P-521 or EdDSA keys. Empty if this is the JDK's.
   */
  public Optional<UpstreamTls> fallback() {
    return fallback.get();
  }

  private static Optional<UpstreamTls> jdk(TrustManager trust) {
    try {
      return Optional.of(new UpstreamTls(trust, SslProvider.JDK));
    } catch (Misconfigured e) {
      LOG.warn("Origins that need the JDK's TLS cannot be reached: {}", e.getMessage());
      return Optional.empty();
    }
  }

  private static SslContext context(SslProvider provider, TrustManager trust, boolean offerHttp2)
      throws GeneralSecurityException, SSLException {
    SslContextBuilder builder = SslContextBuilder.forClient();
    if (provider == SslProvider.JDK) {
      // The JDK's own defaults, which Netty would narrow.
      SSLContext jdk = SSLContext.getInstance("TLS");
      jdk.init(null, new TrustManager[] {trust}, null);
      builder.ciphers(List.of(jdk.getDefaultSSLParameters().getCipherSuites()));
    }
    return builder
        .sslProvider(provider)
        .protocols(TlsProvider.VERSIONS)
        .trustManager(trust)
        .endpointIdentificationAlgorithm("HTTPS")
        .applicationProtocolConfig(TlsProvider.alpn(offerHttp2))
        .sessionCacheSize(MAX_SESSIONS)
        .sessionTimeout(SESSION_SECONDS)
        .build();
  }

  private static TrustManager trust(List<Path> caFiles) throws Misconfigured {
    try {
      var checks = new PKIXBuilderParameters(roots(caFiles), null);
      checks.setRevocationEnabled(false); // As by default: it would fetch URLs that origins choose.
      checks.addCertPathChecker(new MinimumStrength());
      TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
      factory.init(new CertPathTrustManagerParameters(checks));
      return new OriginTrustManager((X509ExtendedTrustManager) factory.getTrustManagers()[0]);
    } catch (GeneralSecurityException | IOException e) {
      throw cannotSetUp(e);
    }
  }

  private static Misconfigured cannotSetUp(Exception cause) {
    return new Misconfigured("cannot set up TLS to origins: " + cause.getMessage(), cause);
  }

  private static KeyStore roots(List<Path> caFiles)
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
    return roots;
  }
}
