package dev.postern.kit;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.io.ByteArrayInputStream;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** The clients on the untrusted side. They trust the proxy's CA and no other. */
public final class Sandbox {
  private final Lab lab;
  private final Postern postern;
  private final String address;
  private final String password;
  private final Map<Protocol, SslContext> trust = new ConcurrentHashMap<>();
  private SSLContext rawTrust;

  Sandbox(Lab lab, Postern postern, String address, String password) {
    this.lab = lab;
    this.postern = postern;
    this.address = address;
    this.password = password;
  }

  public static String basic(String user, String secret) {
    return "Basic " + Base64.getEncoder().encodeToString((user + ":" + secret).getBytes(UTF_8));
  }

  /** The same clients, calling from another loopback address. */
  public Sandbox from(String source) {
    return new Sandbox(lab, postern, source, password);
  }

  public Sandbox withPassword(String proxyPassword) {
    return new Sandbox(lab, postern, address, proxyPassword);
  }

  /** One HTTP/1.1 request on a new connection: through CONNECT, or directly for a plain site. */
  public Reply get(Site site, String target, String... headers) {
    return request("GET", site, target, headers);
  }

  public Reply request(String method, Site site, String target, String... headers) {
    if (site.secure()) {
      try (Tunnel tunnel = tunnel(site, HTTP_1)) {
        return tunnel.send(method, target, headers).reply();
      }
    }
    try (Wire wire = wire()) {
      return wire.send(head(method, site.url(target), site, headers)).reply();
    }
  }

  /** As JSON, unless the headers give a type. */
  public Reply post(Site site, String target, String body, String... headers) {
    return post(site, target, body.getBytes(UTF_8), headers);
  }

  public Reply post(Site site, String target, byte[] body, String... headers) {
    List<String> all = new ArrayList<>(List.of(headers));
    all.add("Content-Length: " + body.length);
    if (all.stream().noneMatch(line -> line.startsWith("Content-Type"))) {
      all.add("Content-Type: application/json");
    }
    try (Tunnel tunnel = tunnel(site, HTTP_1)) {
      return tunnel.begin("POST", target, all.toArray(String[]::new)).write(body).end().reply();
    }
  }

  public Tunnel tunnel(Site site, Protocol protocol) {
    SocketChannel channel = Wire.connect(address, postern.port());
    connect(new Wire(channel.socket()), site);
    SslContext context =
        trust.computeIfAbsent(
            protocol,
            wanted ->
                wanted.only(
                    SslContextBuilder.forClient()
                        .trustManager(caFile().toFile())
                        .endpointIdentificationAlgorithm("HTTPS")));
    return postern.track(new Tunnel(channel, site, protocol, context));
  }

  /** A bare connection to the proxy. */
  public Wire wire() {
    return postern.track(new Wire(Wire.connect(address, postern.port()).socket()));
  }

  /** An accepted CONNECT, before any TLS. */
  public Wire connected(Site site) {
    return connect(wire(), site);
  }

  public Wire tlsWire(Site site) {
    return tlsWire(site, site.host());
  }

  /** Checks the chain but not the name, so that the SNI can be anything, or null for none. */
  public Wire tlsWire(Site site, String serverName) {
    return connected(site).startTls(rawTrust(), serverName);
  }

  /** For a test that also acts on the connection below the TLS. */
  public Wire tlsOver(Wire connected, Site site) {
    return connected.startTls(rawTrust(), site.host());
  }

  public Frames frames(Site site) {
    return new Frames(connected(site).startTls(rawTrust(), site.host(), Protocol.HTTP_2.alpn));
  }

  /** An HTTP/1.1 request head, for {@link Wire#send}. */
  public String head(String method, String target, Site site, String... headers) {
    StringBuilder head =
        new StringBuilder(method + " " + target + " HTTP/1.1\nHost: " + site.authority() + "\n");
    if (password != null) {
      head.append("Proxy-Authorization: ").append(basic("sandbox", password)).append('\n');
    }
    Arrays.stream(headers).forEach(line -> head.append(line).append('\n'));
    return head + "\n";
  }

  public Command curl(Object... arguments) {
    return lab.command("curl", "-q", "-sS", "--proxy", proxyUrl(), "--cacert", caFile())
        .with(arguments);
  }

  public Command git(Object... arguments) {
    return lab.command("git", arguments)
        .env("https_proxy", proxyUrl())
        .env("GIT_SSL_CAINFO", caFile());
  }

  public Path caFile() {
    return postern.file("state/ca.crt");
  }

  private String proxyUrl() {
    return "http://"
        + (password == null ? "" : "sandbox:" + password + "@")
        + "127.0.0.1:"
        + postern.port();
  }

  private Wire connect(Wire wire, Site site) {
    assertThat(wire.send(head("CONNECT", site.authority(), site)).head().status())
        .as("the answer to CONNECT")
        .isEqualTo(200);
    return wire;
  }

  private synchronized SSLContext rawTrust() {
    if (rawTrust == null) {
      unchecked(
          () -> {
            KeyStore roots = KeyStore.getInstance("PKCS12");
            roots.load(null, null);
            roots.setCertificateEntry(
                "ca",
                CertificateFactory.getInstance("X.509")
                    .generateCertificate(new ByteArrayInputStream(Files.readAllBytes(caFile()))));
            TrustManagerFactory managers = TrustManagerFactory.getInstance("PKIX");
            managers.init(roots);
            rawTrust = SSLContext.getInstance("TLS");
            rawTrust.init(null, managers.getTrustManagers(), null);
          });
    }
    return rawTrust;
  }
}
