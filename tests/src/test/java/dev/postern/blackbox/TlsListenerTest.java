package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Running;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Site;
import dev.postern.kit.Steps;
import dev.postern.kit.TestCa;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.Certificate;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code listenTls}: the proxy port inside TLS, as a hosted sandbox reaches it. */
@Timeout(value = 20, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TlsListenerTest {
  private static final String SHA256_OF_PASSWORD =
      "5e884898da28047151d0e56f8dc6292773603d0d6aabbdd62a11ef721d1542d8";

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final Origin pinned = lab.origin("pinned.test", HTTP_1);
  static final Origin plain = lab.plainOrigin("plain.test");
  static final ServerSocket database =
      lab.own(Steps.unchecked(() -> new ServerSocket(0, 5, InetAddress.getLoopbackAddress())));
  static final Site db = lab.site("db.test", database.getLocalPort());
  static final TestCa.Identity first = lab.ca().issue("127.0.0.1");
  static final Path cert = lab.file("tls.crt", first.certificatePem());
  static final Path key = lab.file("tls.key", first.keyPem());
  static final Postern postern =
      lab.postern(
              """
              credentials: {key: {fromEnv: KEY, inject: bearer}}
              allow: [{%s, credential: key}, {%s, tunnel: true}, {%s, tunnel: true}, {%s}]
              """,
              api.rule(), pinned.rule(), db.rule(), plain.rule())
          .env("KEY", "api-key-0123456789")
          .config("listenTls", "{address: 127.0.0.1:0, cert: '%s', key: '%s'}".formatted(cert, key))
          .config(
              "clients", "[{name: hosted, policy: test, tokenSha256: " + SHA256_OF_PASSWORD + "}]")
          .start();

  @ParameterizedTest
  @CsvSource({"--http1.1, 1.1", "--http2, 2"})
  void interceptsInsideItsOwnTls(String flag, String version) throws IOException {
    Path body = Files.write(lab.folder().resolve("body"), new byte[2 << 20]);

    Running curl =
        curl("agent:password@", flag, "-w", " %{http_version}", "-T", body, api.url("/" + version));

    assertThat(curl.stdout()).as(curl.stderr()).isEqualTo("ok " + version);
    assertThat(api.lastRequest().header("Authorization")).isEqualTo("Bearer api-key-0123456789");
    assertThat(postern.audit().request("/" + version).at("/client/name").asText())
        .isEqualTo("hosted");
  }

  @Test
  void carriesPlainHttpAndTunnels() {
    assertThat(curl("agent:password@", plain.url("/")).stdout()).isEqualTo("ok");
    assertThat(
            curl("agent:password@", "--cacert", lab.ca().certificateFile(), pinned.url("/"))
                .stdout())
        .isEqualTo("ok");
  }

  @ParameterizedTest
  @CsvSource({"''", "agent:wrong@"})
  void asksForThePassword(String login) {
    assertThat(curl(login, "-w", "%{http_connect}", api.url("/stranger")).stdout())
        .isEqualTo("407");
    assertThat(api.targets()).doesNotContain("/stranger");
  }

  @Test
  void takesNothingInTheClear() {
    String proxy = "http://agent:password@127.0.0.1:" + postern.port("TLS");

    assertThat(lab.command("curl", "-x", proxy, plain.url("/clear")).run().exitStatus())
        .isNotZero();
    assertThat(plain.targets()).doesNotContain("/clear");
  }

  @Test
  void closeNotifyEndsOneDirectionOfATunnel() throws Exception {
    try (Socket tcp = tcp();
        SSLSocket client = tunnel(tcp);
        Socket server = database.accept()) {
      client.getOutputStream().write(new byte[] {1, 2});
      client.shutdownOutput();
      assertThat(server.getInputStream().readAllBytes()).containsExactly(1, 2);

      server.getOutputStream().write(3);
      server.shutdownOutput();
      assertThat(client.getInputStream().readAllBytes()).containsExactly(3);
    }
  }

  @Test
  void clientThatAgreesOnHttp2MayStillConnectInHttp1() throws Exception {
    try (Socket tcp = tcp();
        SSLSocket client = tunnel(tcp, "h2", "http/1.1");
        Socket server = database.accept()) {
      server.getOutputStream().write(7);

      assertThat(client.getApplicationProtocol()).isEqualTo("h2");
      assertThat(client.getInputStream().read()).isEqualTo(7);
    }
  }

  @Test
  @Tag("all-clients")
  void http2CarriesPlainRequestsEachWithItsOwnPassword() {
    String script =
        """
        const [proxy, ca, host] = process.argv.slice(1);
        const session = require("http2").connect(proxy, { ca: require("fs").readFileSync(ca) });
        const ask = password => new Promise(done => {
          const head = { ":scheme": "http", ":authority": host, ":path": "/", "proxy-authorization": "Basic " + btoa(":" + password) };
          session.request(head).on("response", answer => done(answer[":status"])).resume();
        });
        Promise.all(["password", "wrong"].map(ask)).then(all => { console.log(all.join()); session.close(); });
        """;
    String proxy = "https://127.0.0.1:" + postern.port("TLS");

    assertThat(
            lab.client("node", "-e", script, proxy, lab.ca().certificateFile(), plain.authority())
                .output())
        .isEqualToIgnoringNewLines("200,407");
  }

  @Test
  void brokenTunnelDoesNotEndCleanly() throws Exception {
    try (Socket tcp = tcp();
        SSLSocket client = tunnel(tcp)) {
      try (Socket server = database.accept()) {
        server.setSoLinger(true, 0);
      }

      assertThatThrownBy(() -> client.getInputStream().read()).isInstanceOf(IOException.class);
    }
  }

  @Test
  void renewedCertificateIsShownOnceItsKeyHasComeToo() throws Exception {
    TestCa.Identity renewed = lab.ca().issue("127.0.0.1");

    Files.writeString(cert, renewed.certificatePem());
    postern.running().awaitOutput("keeping the last good certificate.*not the key of");
    assertThat(shown()).isEqualTo(first.certificate());

    Files.writeString(key, renewed.keyPem());
    eventually().until(() -> shown().equals(renewed.certificate()));
  }

  private static Running curl(String login, Object... arguments) {
    return lab.command("curl", "-sS", "-x", "https://" + login + "127.0.0.1:" + postern.port("TLS"))
        .with(
            "--proxy-cacert", lab.ca().certificateFile(), "--cacert", postern.file("state/ca.crt"))
        .with(arguments)
        .run();
  }

  private static Certificate shown() throws Exception {
    try (Socket tcp = tcp()) {
      return secure(tcp).getSession().getPeerCertificates()[0];
    }
  }

  private static SSLSocket tunnel(Socket tcp, String... protocols) throws Exception {
    SSLSocket client = secure(tcp);
    SSLParameters offer = client.getSSLParameters();
    offer.setApplicationProtocols(protocols);
    client.setSSLParameters(offer);
    String connect =
        "CONNECT %s HTTP/1.1\r\nProxy-Authorization: %s\r\n\r\n"
            .formatted(db.authority(), Sandbox.basic("agent", "password"));
    client.getOutputStream().write(connect.getBytes(US_ASCII));
    String yes = "HTTP/1.1 200 Connection established\r\n\r\n";
    assertThat(client.getInputStream().readNBytes(yes.length())).asString(US_ASCII).isEqualTo(yes);
    return client;
  }

  private static Socket tcp() throws IOException {
    return new Socket(InetAddress.getLoopbackAddress(), postern.port("TLS"));
  }

  /** The TCP connection outlives it, so that only TLS tells of an end. */
  private static SSLSocket secure(Socket tcp) throws Exception {
    KeyStore roots = KeyStore.getInstance("PKCS12");
    roots.load(null, null);
    roots.setCertificateEntry("lab", lab.ca().root().certificate());
    TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(roots);
    SSLContext tls = SSLContext.getInstance("TLSv1.3");
    tls.init(null, trust.getTrustManagers(), null);
    return (SSLSocket) tls.getSocketFactory().createSocket(tcp, "127.0.0.1", tcp.getPort(), false);
  }
}
