package dev.postern.engine.tls;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.ApplicationProtocolNames;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.nio.file.Path;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.List;
import java.util.function.UnaryOperator;
import javax.net.ssl.SSLException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A certificate from files, for a port that Postern serves under its own name. */
public final class ServerCertificate {
  private static final Logger LOG = LoggerFactory.getLogger(ServerCertificate.class);

  /** The JDK would keep 20,000 for a day, each with its client's certificates. */
  private static final int SESSIONS = 256;

  private ServerCertificate() {}

  /** {@code whose} names the port in errors, as in "the webhook's". */
  public static SslContext load(Path cert, Path keyFile, String whose) throws Misconfigured {
    return load(cert, keyFile, whose, builder -> builder);
  }

  /**
   * For the proxy port. Any client certificate passes the handshake, if its key is held: the
   * authenticator judges it, for each request.
   */
  public static SslContext forProxy(Path cert, Path keyFile, boolean asksForCertificate)
      throws Misconfigured {
    return load(
        cert,
        keyFile,
        "the TLS listener's",
        builder ->
            builder
                .clientAuth(asksForCertificate ? ClientAuth.OPTIONAL : ClientAuth.NONE)
                .trustManager(InsecureTrustManagerFactory.INSTANCE)
                .sessionCacheSize(SESSIONS)
                .applicationProtocolConfig(
                    new ApplicationProtocolConfig(
                        ApplicationProtocolConfig.Protocol.ALPN,
                        ApplicationProtocolConfig.SelectorFailureBehavior.NO_ADVERTISE,
                        ApplicationProtocolConfig.SelectedListenerFailureBehavior.ACCEPT,
                        ApplicationProtocolNames.HTTP_2,
                        ApplicationProtocolNames.HTTP_1_1)));
  }

  private static SslContext load(
      Path cert, Path keyFile, String whose, UnaryOperator<SslContextBuilder> options)
      throws Misconfigured {
    List<X509Certificate> chain = Pem.read(cert, whose + " certificate").certificates();
    PrivateKey key = Pem.read(keyFile, whose + " key").privateKey();
    if (!Certificates.isPair(chain.get(0), key)) {
      throw new Misconfigured(keyFile + ": this is not the key of " + cert);
    }
    Instant end = chain.get(0).getNotAfter().toInstant();
    if (end.isBefore(Instant.now())) {
      LOG.warn("{}: {} certificate expired at {}, so clients will refuse it", cert, whose, end);
    }
    try {
      // The JDK's contexts need no release, so one can be dropped while connections still use it.
      return options
          .apply(SslContextBuilder.forServer(key, chain))
          .sslProvider(SslProvider.JDK)
          .protocols(TlsProvider.VERSIONS)
          .build();
    } catch (SSLException e) {
      throw new Misconfigured(cert + ": cannot be used for TLS: " + e.getMessage(), e);
    }
  }
}
