package dev.postern.engine.tls;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.List;
import javax.net.ssl.ExtendedSSLSession;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLEngine;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Real handshakes between the two sides, on each TLS implementation. */
@ParameterizedClass
@EnumSource(names = {"OPENSSL_REFCNT", "JDK"})
class HandshakeTest {
  private static final ByteBufAllocator ALLOCATOR = ByteBufAllocator.DEFAULT;

  private final SslProvider provider;
  @TempDir Path dir;
  private volatile Instant now = Instant.now();
  private volatile Signer signer;
  private LeafCertificateCache leaves;
  private UpstreamTls upstream;

  HandshakeTest(SslProvider provider) {
    this.provider = provider;
  }

  @BeforeEach
  void start() throws Exception {
    LocalCa ca = LocalCa.open(null, null, new TrustFiles(dir));
    signer = ca.signer();
    InstantSource time = () -> now;
    leaves =
        new LeafCertificateCache(() -> signer, time.withZone(ZoneOffset.UTC), () -> provider, 2);
    upstream =
        new UpstreamTls(
            List.of(new TrustFiles(dir).certificate()),
            () -> provider == SslProvider.JDK ? provider : SslProvider.OPENSSL);
  }

  @AfterEach
  void stop() {
    leaves.close();
  }

  @Test
  void namesAndAddressesVerifyAndAlpnFollowsTheOffer() throws Exception {
    assertThat(connect(engine("api.test"), "api.test", true).protocol()).isEqualTo("h2");
    assertThat(connect(engine("api.test"), "api.test", false).protocol()).isEqualTo("http/1.1");
    assertThat(connect(engine("api.test", false), "api.test", true).protocol())
        .isEqualTo("http/1.1");
    assertThat(connect(engine("a.test"), "a.test", true).sni())
        .isEqualTo(List.of(new SNIHostName("a.test")));
    assertThat(connect(engine("192.0.2.1"), "192.0.2.1", true).sni()).isEmpty();
    assertThat(connect(engine("[2001:db8::1]"), "[2001:db8::1]", true).sni()).isEmpty();
  }

  @Test
  void anotherHostsCertificateIsRefusedEvenAfterASessionWithIt() throws Exception {
    connect(engine("other.test"), "other.test", true);
    assertRefused("other.test", "api.test");
    assertRefused("192.0.2.1", "192.0.2.2");
  }

  @Test
  void aRotatedCaSignsAtOnceAndAnUnknownOneIsRefused() throws Exception {
    connect(engine("api.test"), "api.test", false);
    signer = LocalCa.open(null, null, new TrustFiles(dir.resolve("other"))).signer();
    assertRefused("api.test", "api.test");
  }

  @Test
  void anExpiredLeafIsRefusedAndThenRenewed() throws Exception {
    now = now.minus(Duration.ofDays(2));
    assertRefused("api.test", "api.test");
    now = Instant.now();

    X509Certificate fresh = connect(engine("api.test"), "api.test", true).leaf();
    assertThat(fresh.getNotBefore()).isBefore(now.minus(Duration.ofMinutes(5)));
    var cached = leaves.engine(new AlpnOffer(Host.parse("api.test"), true), ALLOCATOR);
    assertThat(cached).isDone();
    assertThat(connect(cached.get(), "api.test", false).leaf()).isEqualTo(fresh);
  }

  @Test
  void noLeafOutlivesItsCa() throws Exception {
    var key = Certificates.newKey().getPublic();
    var chain = signer.issue(Host.parse("api.test"), key, signer.notAfter().minusSeconds(60));
    assertThat(chain.get(0).getNotAfter().toInstant()).isEqualTo(signer.notAfter());
    now = signer.notAfter();
    assertThatThrownBy(() -> engine("api.test")).hasStackTraceContaining("the CA expired");
  }

  @Test
  void anEngineOutlivesItsLeaf() throws Exception {
    SSLEngine early = engine("early.test");
    for (int i = 0; i < 10; i++) {
      connect(engine(i + ".test"), i + ".test", true);
    }
    leaves.close();
    assertThat(connect(early, "early.test", true).protocol()).isEqualTo("h2");
  }

  private void assertRefused(String served, String wanted) {
    assertThatThrownBy(() -> connect(engine(served), wanted, true))
        .hasCauseInstanceOf(CertificateException.class);
  }

  private SSLEngine engine(String host) throws Exception {
    return engine(host, true);
  }

  private SSLEngine engine(String host, boolean http2) throws Exception {
    return leaves.engine(new AlpnOffer(Host.parse(host), http2), ALLOCATOR).get();
  }

  private record Session(String protocol, X509Certificate leaf, List<?> sni) {}

  private Session connect(SSLEngine engine, String host, boolean http2) throws Exception {
    SslHandler handler = upstream.handler(ALLOCATOR, Authority.parse(host, 443), http2);
    EmbeddedChannel server = new EmbeddedChannel(new SslHandler(engine));
    EmbeddedChannel client = new EmbeddedChannel(handler);
    try {
      await()
          .pollInSameThread()
          .pollInterval(Duration.ofMillis(1))
          .until(
              () -> {
                pass(client, server);
                pass(server, client);
                return handler.handshakeFuture().isDone() && client.outboundMessages().isEmpty();
              });
      handler.handshakeFuture().sync();
      return new Session(
          handler.applicationProtocol(),
          (X509Certificate) handler.engine().getSession().getPeerCertificates()[0],
          ((ExtendedSSLSession) engine.getSession()).getRequestedServerNames());
    } finally {
      for (EmbeddedChannel channel : List.of(client, server)) {
        channel.pipeline().close();
        channel.runPendingTasks();
        channel.releaseOutbound();
      }
    }
  }

  /** A failed handshake is read from its future, not thrown from here. */
  private static void pass(EmbeddedChannel from, EmbeddedChannel to) {
    for (Object bytes = from.readOutbound(); bytes != null; bytes = from.readOutbound()) {
      to.pipeline().fireChannelRead(bytes).fireChannelReadComplete();
    }
  }
}
