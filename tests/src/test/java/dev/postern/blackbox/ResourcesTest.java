package dev.postern.blackbox;

import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Running;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Site;
import dev.postern.kit.Wire;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A proxy with few file descriptors, or a sidecar's memory. */
class ResourcesTest {
  @RegisterExtension static final Lab lab = new Lab();

  static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
  static final Origin api = lab.plainOrigin("api.test");
  static final Postern postern =
      lab.postern(
              "allow: [{%s}, {%s}, {%s}]",
              api.rule(), api.named("127.0.0.1").rule(), api.named("*.wild.test").rule())
          .descriptors(1024)
          .limit("dnsTimeout", "60s")
          .start();

  @AfterEach
  void clientsLeave() {
    postern.closeClients();
    eventually().until(() -> metrics().contains("postern_connections 0"));
  }

  @Test
  void sixHundredSlowRequestsAreEachAnsweredAndRecorded() {
    List<Exchange> held = new CopyOnWriteArrayList<>();
    api.on("/slow", (request, exchange) -> held.add(exchange));
    Sandbox greedy = at(2);
    List<Wire> wires =
        times(600).map(n -> greedy.wire().send(greedy.head("GET", api.url("/slow"), api))).toList();
    eventually().until(() -> held.size() + recordsOf(2) == 600);

    neighbourAndProbeAreServed();
    held.forEach(exchange -> exchange.respond(200).end());

    assertThat(wires.stream().map(wire -> wire.head().status())).containsOnly(200, 503);
    eventually().until(() -> recordsOf(2) == 600);
  }

  @Test
  void idleConnectionsKeepOutNeitherNeighboursNorProbes() {
    times(1010).forEach(n -> at(3).wire());
    List<Socket> toAdmin =
        times(1010).map(n -> unchecked(() -> new Socket(LOOPBACK, postern.adminPort()))).toList();

    neighbourAndProbeAreServed();
    assertThat(postern.running().stderr()).doesNotContain("Too many open files");
    toAdmin.forEach(socket -> unchecked(socket::close));
  }

  @Test
  void pooledConnectionsAndAbandonedLookupsLeaveRoom() {
    for (int n = 0; n < 200; n++) {
      lab.dns().answers("p" + n + ".wild.test", "127.0.0.1");
      assertThat(at(4).get(api.named("p" + n + ".wild.test"), "/").status()).isEqualTo(200);
    }
    assertThat(openDescriptors(postern)).isLessThan(200);
    for (int n = 0; n < 1100; n++) {
      Site silent = api.named("s" + n + ".wild.test");
      lab.dns().ignores(silent.host());
      at(4).wire().send(at(4).head("GET", silent.url("/"), silent)).close();
    }
    eventually().until(() -> recordsOf(4) == 1300);

    assertThat(openDescriptors(postern)).isLessThan(600);
    neighbourAndProbeAreServed();
  }

  @ParameterizedTest
  @ValueSource(strings = {"127.0.0.1", "fresh.wild.test"})
  void requestThatFindsNoDescriptorToDialOrLookUpIsAnsweredAndRecorded(String host) {
    Site site = api.named(host);
    Wire wire = at(5).wire();
    wire.send(at(5).head("GET", api.url("/"), api)).reply();

    limitDescriptors("1:");
    Reply reply;
    try {
      reply = wire.send(at(5).head("GET", site.url("/"), site)).reply();
    } finally {
      limitDescriptors("1024:");
    }

    assertThat(reply.outcome()).isEqualTo("503 overloaded");
    assertThat(postern.audit().request(reply).path("host").asText()).isEqualTo(host);
  }

  @Test
  void limitsThatCannotFitAreNamed() {
    Postern small = lab.postern("").descriptors(1024).limit("maxConnections", 5000).start();
    small.stop();
    Running tiny = lab.postern("").descriptors(128).command("run").run();

    assertThat(small.running().stderr())
        .containsPattern("maxConnections is \\d+, not 5000.*ulimit");
    assertThat(tiny.exitStatus()).isNotZero();
    assertThat(tiny.stderr()).contains("raise `ulimit -n`");
  }

  /** The kit's proxy has a sidecar's direct memory. */
  @Test
  void nineHundredHalfClosedTunnelsGetTheirAnswers() throws Exception {
    ServerSocket server = lab.own(new ServerSocket(0, 50, LOOPBACK));
    server.setSoTimeout(30_000);
    Site site = lab.site("half.test", server.getLocalPort());
    Postern sidecar = lab.postern("allow: [{%s, tunnel: true}]", site.rule()).start();
    List<Socket> clients = new ArrayList<>();
    List<Socket> origins = new ArrayList<>();
    for (int n = 0; n < 900; n++) {
      Socket client = lab.own(new Socket(LOOPBACK, sidecar.port()));
      client.setSoTimeout(30_000);
      client.getOutputStream().write(ascii("CONNECT " + site.authority() + " HTTP/1.1\r\n\r\n"));
      assertThat(client.getInputStream().readNBytes(39)).startsWith(ascii("HTTP/1.1 200"));
      client.getOutputStream().write(ascii("question"));
      client.shutdownOutput();
      Socket origin = lab.own(server.accept());
      assertThat(origin.getInputStream().readAllBytes()).isEqualTo(ascii("question"));
      clients.add(client);
      origins.add(origin);
    }
    eventually().until(() -> sidecar.audit().events("start").size() == 900);

    for (int n = 0; n < 900; n++) {
      origins.get(n).getOutputStream().write(ascii("answer"));
      origins.get(n).close();
      assertThat(clients.get(n).getInputStream().readAllBytes()).isEqualTo(ascii("answer"));
    }
  }

  private static void neighbourAndProbeAreServed() {
    assertThat(at(9).get(api, "/").status()).isEqualTo(200);
    assertThat(postern.admin("GET", "/healthz").status()).isEqualTo(200);
  }

  private static void limitDescriptors(String soft) {
    lab.command("prlimit", "--pid", postern.running().process().pid(), "--nofile=" + soft).output();
  }

  private static long openDescriptors(Postern proxy) {
    Path folder = Path.of("/proc/" + proxy.running().process().pid() + "/fd");
    return unchecked(
        () -> {
          try (Stream<Path> all = Files.list(folder)) {
            return all.count();
          }
        });
  }

  private static long recordsOf(int client) {
    return postern.audit().events("request").stream()
        .filter(record -> record.at("/client/address").asText().equals("127.0.0." + client))
        .count();
  }

  private static String metrics() {
    return postern.admin("GET", "/metrics").body();
  }

  private static Sandbox at(int client) {
    return postern.sandbox().from("127.0.0." + client);
  }

  private static Stream<Integer> times(int count) {
    return IntStream.range(0, count).boxed();
  }

  private static byte[] ascii(String text) {
    return text.getBytes(US_ASCII);
  }
}
