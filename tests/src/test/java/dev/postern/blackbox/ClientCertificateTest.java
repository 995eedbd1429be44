package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Command;
import dev.postern.kit.Exchange;
import dev.postern.kit.Http2Relay;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Running;
import dev.postern.kit.Site;
import dev.postern.kit.TestCa;
import dev.postern.kit.Vault;
import dev.postern.kit.Wire;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A platform's tunnel: a client certificate, and a CONNECT to an address, in either HTTP. */
class ClientCertificateTest {
  private static final String DOMAIN = "spiffe://substrate-actor.local/";
  private static final String WORKER = DOMAIN + "worker-for-actor/team/";
  private static final String TOKEN = "token-of-the-team-0123456789";
  private static final Duration HOUR = Duration.ofHours(1);

  /** The address in each CONNECT. The policy allows it, and nothing may ever reach it. */
  private static final String DECOY = "127.0.0.77";

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final Origin plain = lab.plainOrigin("plain.test");
  static final Origin pinned = lab.origin("pinned.test", HTTP_1);
  static final List<ServerSocketChannel> decoys =
      Stream.of(api, plain, pinned).map(ClientCertificateTest::decoy).toList();
  static final TestCa actors = new TestCa(lab.folder());
  static final TestCa lapsed = new TestCa(lab.folder(), HOUR.negated());
  static final String roots = actors.root().certificatePem() + lapsed.root().certificatePem();
  static final Path trusted = lab.file("trusted.pem", roots);
  static final Path good = bundle(actors.issueSvid(HOUR, WORKER + "a1"));
  static final Postern postern = start();

  private static Postern start() {
    Vault vault = lab.vault();
    vault.store("team", TOKEN);
    TestCa.Identity own = lab.ca().issue("127.0.0.1");
    return lab.postern(
            """
            credentials: {key: {vault: {path: 'secret/agents/{spiffe.1}', field: token}, inject: bearer}}
            allow:
              - {%s, credential: key}
              - {%s}
              - {%s, tunnel: true}
              - {host: '%s:%d', private: [127.0.0.0/8]}
              - {host: '%s:%d', private: [127.0.0.0/8]}
            """,
            api.rule(), plain.rule(), pinned.rule(), DECOY, api.port(), DECOY, plain.port())
        .vault(vault)
        .config(
            "listenTls",
            "{address: 127.0.0.1:0, cert: '%1$s', key: '%1$s', clientCa: '%2$s'}"
                .formatted(bundle(own), trusted))
        .config(
            "clients",
            "[{name: actors, policy: test, destination: sni, spiffe: '"
                + DOMAIN
                + "worker-for-actor/*/*'}]")
        .start();
  }

  @AfterEach
  void addressWasNeverDialled() throws IOException {
    for (ServerSocketChannel decoy : decoys) {
      assertThat(decoy.accept()).isNull();
    }
  }

  @ParameterizedTest
  @CsvSource({"1, --http1.1", "1, --http2", "2, --http1.1", "2, --http2"})
  void tunnelCarriesBodiesBothWaysWithTheCredential(int tunnel, String inside) throws IOException {
    byte[] body = new byte[6 << 20];
    new Random(17).nextBytes(body);
    Path sent = Files.write(lab.folder().resolve("sent"), body);
    Path got = lab.folder().resolve("got");
    String path = "/echo/" + tunnel + inside;
    api.on(
        path,
        (request, exchange) -> {
          byte[] upload = exchange.rest();
          exchange.respond(200).write(upload).end();
        });

    via(tunnel, good, api).with(inside, "-T", sent, "-o", got, api.url(path)).output();

    assertThat(Files.mismatch(sent, got)).isEqualTo(-1);
    assertThat(api.lastRequest().header("Authorization")).isEqualTo("Bearer " + TOKEN);
    JsonNode record = postern.audit().request(path);
    assertThat(record.at("/client/name").asText()).isEqualTo("actors/team/a1");
    assertThat(record.path("host").asText()).isEqualTo("api.test");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void plainHttpAndSplicedTunnelsGoByTheirNames(int tunnel) {
    assertThat(via(tunnel, good, plain).with(plain.url("/")).output()).isEqualTo("ok");
    assertThat(
            via(tunnel, good, pinned)
                .with("--cacert", lab.ca().certificateFile(), pinned.url("/"))
                .output())
        .isEqualTo("ok");
  }

  @Test
  void portOfTheConnectIsJudged() {
    Running curl =
        via(1, good, pinned)
            .with("-w", "%{http_code}", "https://api.test:" + pinned.port() + "/port")
            .run();

    assertThat(curl.stdout()).endsWith("403");
    assertThat(postern.audit().request("/port").path("port").asInt()).isEqualTo(pinned.port());
  }

  static Stream<Arguments> badCertificates() {
    Map<String, TestCa.Identity> bad =
        Map.of(
            "the actor's own id", actors.issueSvid(HOUR, DOMAIN + "actor/team/a1"),
            "a longer id", actors.issueSvid(HOUR, WORKER + "a1/more"),
            "two names", actors.issueSvid(HOUR, WORKER + "a1", WORKER + "a2"),
            "a DNS name", actors.issue("a1.test"),
            "expired", actors.issueSvid(HOUR.negated(), WORKER + "a1"),
            "from an expired CA", lapsed.issueSvid(HOUR, WORKER + "a1"),
            "foreign", lab.ca().issueSvid(HOUR, WORKER + "a1"));
    return bad.entrySet().stream().map(one -> Arguments.of(one.getKey(), bundle(one.getValue())));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("badCertificates")
  void badCertificateIsRefusedAndRecorded(String fault, Path bundle) {
    int before = refusals("unknown_client");

    assertThat(via(1, bundle, api).with("-w", "%{http_connect}", api.url("/bad")).run().stdout())
        .isEqualTo("403");
    Http2Relay relay = new Http2Relay(lab, postern, bundle, DECOY + ":" + api.port());
    lab.own(Wire.toLoopback(relay.port()));
    relay.awaitAnswer("403 unknown_client");

    eventually().until(() -> refusals("unknown_client") == before + 2);
    assertThat(api.targets()).doesNotContain("/bad");
  }

  @Test
  void callerWithNoCertificateIsRefused() {
    int before = refusals("unknown_client");

    assertThat(curl().with(proxy()).with("-w", "%{http_code}", plain.url("/bad")).run().stdout())
        .endsWith("403");
    eventually().until(() -> refusals("unknown_client") == before + 1);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void connectionWithNoNameIsRefusedAndRecorded(int tunnel) {
    int before = refusals("bad_request");

    assertThat(via(tunnel, good, api).with("-k", api.named(DECOY).url("/")).run().exitStatus())
        .isNotZero();
    assertThat(via(tunnel, good, plain).with(plain.named(DECOY).url("/")).run().exitStatus())
        .isNotZero();

    eventually().until(() -> refusals("bad_request") == before + 2);
  }

  @Test
  void addressInAUrlIsRefused() {
    Command curl = curl().with(proxy()).with("--proxy-cert", good, plain.named(DECOY).url("/"));

    assertThat(curl.run().stdout()).contains("only for names");
  }

  @Test
  void laterRequestCannotChangeTheName() {
    int port = new Http2Relay(lab, postern, good, DECOY + ":" + plain.port()).port();
    Wire wire = lab.own(Wire.toLoopback(port));

    assertThat(wire.send("GET / HTTP/1.1\nHost: plain.test\n\n").reply().outcome())
        .isEqualTo("200");
    assertThat(wire.send("GET / HTTP/1.1\nHost: api.test\n\n").reply().outcome())
        .endsWith("authority_mismatch");
  }

  @Test
  void streamIsAnsweredAfterAHalfCloseAndResetWhenItsOriginBreaks() {
    int port = new Http2Relay(lab, postern, good, DECOY + ":" + plain.port()).port();
    var held = plain.holds("/broken");
    Wire halfClosed = lab.own(Wire.toLoopback(port)).send("GET / HTTP/1.1\nHost: plain.test\n\n");
    halfClosed.halfClose();
    Wire broken = lab.own(Wire.toLoopback(port)).send("GET /broken HTTP/1.0\nHost: plain.test\n\n");
    Exchange origin = held.join().respond(200).write("part");
    broken.head();
    origin.abort();

    assertThat(halfClosed.untilClosed()).startsWith("HTTP/1.1 200");
    assertThatThrownBy(() -> broken.read(5)).hasStackTraceContaining("reset");
  }

  @Test
  void changeOfTheTrustFileReachesNewAndOpenRequests() throws IOException {
    TestCa next = new TestCa(lab.folder());
    Path bundle = bundle(next.issueSvid(HOUR, WORKER + "a2"));
    Files.writeString(trusted, roots + next.root().certificatePem());
    eventually()
        .until(() -> via(1, bundle, plain).with(plain.url("/")).run().stdout().equals("ok"));
    var held = api.holds("/withdrawn");
    Running stream = via(1, bundle, api).with(api.url("/withdrawn")).start();
    held.join().respond(200).write("begun");

    Files.writeString(trusted, roots);

    assertThat(stream.exitStatus()).isNotZero();
    assertThat(postern.audit().request("/withdrawn").path("reason").asText())
        .isEqualTo("unknown_client");
  }

  /**
   * curl, whose connections go to the decoy's address at the site's port, in this HTTP's tunnel.
   */
  private static Command via(int http, Path bundle, Site site) {
    String target = DECOY + ":" + site.port();
    return http == 1
        ? curl()
            .with(proxy())
            .with("--proxytunnel", "--proxy-cert", bundle, "--connect-to", "::" + target)
        : curl()
            .with(
                "--connect-to",
                "::127.0.0.1:" + new Http2Relay(lab, postern, bundle, target).port());
  }

  private static Command curl() {
    return lab.command("curl", "-q", "-sS", "--cacert", postern.file("state/ca.crt"));
  }

  private static Object[] proxy() {
    return new Object[] {
      "-x", "https://127.0.0.1:" + postern.port("TLS"), "--proxy-cacert", lab.ca().certificateFile()
    };
  }

  private static int refusals(String reason) {
    return (int)
        postern.audit().events("request").stream()
            .filter(one -> one.path("reason").asText().equals(reason))
            .count();
  }

  private static Path bundle(TestCa.Identity identity) {
    return identity.bundle(lab);
  }

  private static ServerSocketChannel decoy(Site site) {
    return unchecked(
        () -> {
          ServerSocketChannel channel = lab.own(ServerSocketChannel.open());
          channel
              .bind(new InetSocketAddress(InetAddress.getByName(DECOY), site.port()))
              .configureBlocking(false);
          return channel;
        });
  }
}
