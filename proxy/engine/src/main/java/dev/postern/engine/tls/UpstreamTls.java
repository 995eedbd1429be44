package dev.postern.engine.tls;

import com.google.common.base.Suppliers;
import dev.postern.core.net.Authority;
import dev.postern.core.refusal.Misconfigured;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManager;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** TLS to origins. The chain and the name are always verified: there is no switch. */
public final class UpstreamTls {
  private static final Logger LOG = LoggerFactory.getLogger(UpstreamTls.class);

  /** Sessions are kept by host and port. Resuming one skips verification, so they are brief. */
  private static final int SESSION_SECONDS = 300;

  private static final int MAX_SESSIONS = 1024;

  private record Contexts(SslProvider provider, SslContext http1, SslContext http2) {}

  private final Supplier<Contexts> contexts;

  /** Made on first use, since few origins need it and it would slow every start. */
  private final Supplier<Optional<UpstreamTls>> fallback;

  /** Trusts the certificates in {@code caFiles} beside the system's roots. */
  public UpstreamTls(List<Path> caFiles) throws Misconfigured {
    this(caFiles, () -> TlsProvider.isNative() ? SslProvider.OPENSSL : SslProvider.JDK);
  }

  UpstreamTls(List<Path> caFiles, Supplier<SslProvider> provider) throws Misconfigured {
    this(provider, new OriginRoots(caFiles, SystemRoots::encoded));
  }

  private UpstreamTls(Supplier<SslProvider> provider, OriginRoots roots) {
    contexts = Suppliers.memoize(() -> contexts(provider.get(), roots));
    fallback =
        Suppliers.memoize(() -> provider.get() == SslProvider.JDK ? Optional.empty() : jdk(roots));
  }

  /** Loads BoringSSL and the roots, which the first {@link #handler} would otherwise wait for. */
  public void prepare() {
    var unused = contexts.get();
  }

  /** A client handler that accepts only a certificate for this host name or address. */
  public SslHandler handler(ByteBufAllocator allocator, Authority origin, boolean offerHttp2) {
    Contexts ready = contexts.get();
    SslHandler handler =
        (offerHttp2 ? ready.http2() : ready.http1())
            .newHandler(allocator, origin.host().name(), origin.port());
    ServerNames.indicate(handler.engine(), origin.host());
    if (ready.provider() == SslProvider.JDK) {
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

  private static Optional<UpstreamTls> jdk(OriginRoots roots) {
    try {
      UpstreamTls jdk = new UpstreamTls(() -> SslProvider.JDK, roots);
      jdk.prepare();
      return Optional.of(jdk);
    } catch (IllegalStateException e) {
      LOG.warn("Origins that need the JDK's TLS cannot be reached: {}", e.getMessage());
      return Optional.empty();
    }
  }

  private static Contexts contexts(SslProvider provider, OriginRoots roots) {
    roots.prepare();
    TrustManager trust = new OriginTrustManager(roots);
    try {
      return new Contexts(
          provider, context(provider, trust, false), context(provider, trust, true));
    } catch (GeneralSecurityException | IOException e) {
      throw cannotSetUp(e);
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

  private static IllegalStateException cannotSetUp(Exception cause) {
    return new IllegalStateException("cannot set up TLS to origins: " + cause.getMessage(), cause);
  }
}
