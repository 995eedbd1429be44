package dev.postern.engine.tls;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.nio.file.Path;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.List;
import javax.net.ssl.SSLException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A certificate from files, for a port that Postern serves under its own name. */
public final class ServerCertificate {
  private static final Logger LOG = LoggerFactory.getLogger(ServerCertificate.class);

  private ServerCertificate() {}

  /** {@code whose} names the port in errors, as in "the webhook's". */
  public static SslContext load(Path cert, Path keyFile, String whose) throws Misconfigured {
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
      return SslContextBuilder.forServer(key, chain)
          .sslProvider(SslProvider.JDK)
          .protocols(TlsProvider.VERSIONS)
          .build();
    } catch (SSLException e) {
      throw new Misconfigured(cert + ": cannot be used for TLS: " + e.getMessage(), e);
    }
  }
}
