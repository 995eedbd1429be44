package dev.postern.blackbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Audit;
import dev.postern.kit.Command;
import dev.postern.kit.Desk;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Running;
import dev.postern.kit.Site;
import dev.postern.kit.Tools;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Ports into and out of the sandbox of {@code postern exec}, and the records of a run. */
class ExecPortsTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final String TUNNEL = "{host: '%s:%d', tunnel: true, private: [127.0.0.0/8]}";

  final Desk desk = new Desk(lab);

  @BeforeEach
  void furnish() {
    List.of("bwrap", "curl", "socat").forEach(Tools::require);
    allow("other.test");
    desk.write(
        "../etc/postern.yaml",
        """
        version: 1
        policy: policy.yaml
        stateDir: state
        upstream: {dnsServers: ['127.0.0.1:%d']}
        """
            .formatted(lab.dns().port()));
  }

  void allow(String rule) {
    desk.write("../etc/policy.yaml", "version: 1\nallow: [" + rule + "]\n");
  }

  Command exec(Object... words) {
    return desk.command("tool/bin/postern", "exec", "--config", "../etc/postern.yaml").with(words);
  }

  List<JsonNode> records() {
    return desk.read("../etc/state/exec/1/audit.jsonl")
        .lines()
        .map(Audit::parse)
        .filter(record -> record.path("event").asText().equals("request"))
        .toList();
  }

  static int freePort() throws IOException {
    try (ServerSocket probe = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return probe.getLocalPort();
    }
  }

  @Test
  void aServerInsideIsReachedAtItsPublishedPortOnly() throws IOException {
    int port = freePort();
    int other = freePort();
    String servers =
        """
        socat -d -d -t20 TCP4-LISTEN:$1,bind=127.0.0.1,fork EXEC:cat 2>four &
        socat -d -d -t20 TCP6-LISTEN:3000,bind=[::1],fork EXEC:cat 2>six &
        until grep -qs listening four && grep -qs listening six; do sleep 0.05; done
        echo serving; wait
        """;
    try (Running run =
        exec("--publish", port, "--publish", other + ":3000", "sh", "-c", servers, "sh", port)
            .start()) {
      run.awaitOutput("serving");

      IntStream.range(0, 12).parallel().forEach(n -> assertEchoes(n % 2 == 0 ? port : other, n));
      assertThatThrownBy(() -> new Socket(InetAddress.getAllByName("127.0.0.2")[0], port))
          .isInstanceOf(ConnectException.class);

      run.terminate();
      run.exitStatus();
    }
    assertThatThrownBy(() -> new Socket(InetAddress.getLoopbackAddress(), port))
        .isInstanceOf(ConnectException.class);
  }

  static void assertEchoes(int port, int seed) {
    byte[] sent = new byte[50_000];
    new Random(seed).nextBytes(sent);
    try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      socket.setSoTimeout(60_000);
      socket.getOutputStream().write(sent);
      socket.shutdownOutput();
      assertThat(socket.getInputStream().readAllBytes()).isEqualTo(sent);
    } catch (IOException e) {
      throw new AssertionError(e);
    }
  }

  @Test
  void aForwardedPortIsATunnelUnderThePolicy() {
    Origin allowed = lab.plainOrigin("allowed.test");
    Origin denied = lab.plainOrigin("denied.test");
    allow(TUNNEL.formatted(allowed.host(), allowed.port()));

    Running run =
        exec("--forward", "5001:allowed.test:" + allowed.port())
            .with("--forward", "5002:denied.test:" + denied.port(), "sh", "-c")
            .with("for p in 5001 5002; do curl -s -o /dev/null localhost:$p/a && echo $p; done; :")
            .run();

    assertThat(run.stdout()).as(run.stderr()).isEqualTo("5001\n");
    assertThat(run.stderr())
        .contains("--forward 5002 will be refused", "`tunnel: true` rule for denied.test:")
        .doesNotContain("--forward 5001");
    assertThat(denied.connections()).isEmpty();
    assertThat(records())
        .extracting(r -> r.path("host").asText() + " " + r.path("decision").asText())
        .containsExactlyInAnyOrder("allowed.test allow", "denied.test deny");
  }

  @Test
  @Tag("all-clients")
  void psqlReachesATunnelledDatabase() throws IOException {
    Path installed = Tools.require("initdb").toRealPath().getParent().getParent();
    // The server refuses to run as root, and another user may be unable to enter the checkout.
    lab.command("cp", "-a", installed, desk.path("../postgres")).output();
    Path bin = desk.path("../postgres/bin");
    Site database = lab.site("db.test", freePort());
    desk.command(bin.resolve("initdb"), "-N", "-U", "agent", "-A", "trust", "../data").output();
    allow(TUNNEL.formatted(database.host(), database.port()));
    try (Running server =
        desk.command(bin.resolve("postgres"), "-D", "../data", "-h", "127.0.0.1", "-k", "")
            .with("-p", database.port())
            .start()) {
      server.awaitOutput("ready to accept connections");

      String answer =
          exec("--forward", "5432:db.test:" + database.port(), bin.resolve("psql"))
              .with("-h", "localhost", "-U", "agent", "-Atc", "select 6 * 7", "postgres")
              .output();

      assertThat(answer.strip()).isEqualTo("42");
      server.terminate();
      server.exitStatus();
    }
    assertThat(records()).singleElement().matches(record -> record.path("tunnel").asBoolean());
  }

  @Test
  void aBadPortGivesOneClearLineAndRunsNothing() throws IOException {
    try (ServerSocket busy = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      Map.of(
              "--publish web",
              "write PORT or HOSTPORT:PORT",
              "--publish 80",
              "below port 1024",
              "--publish 3128",
              "is the proxy's",
              "--publish " + busy.getLocalPort(),
              "choose another with HOSTPORT:",
              "--forward 5432:db.test",
              "write PORT:HOST:PORT",
              "--forward 5432:other.test:443 --publish 5432",
              "name port 5432 twice",
              "--no-isolation --publish 3000",
              "need isolation")
          .forEach(
              (flags, cause) -> {
                Running run = exec((Object[]) flags.split(" ")).with("touch", "ran").run();

                assertThat(run.exitStatus()).as(flags).isNotZero();
                assertThat(run.stderr().lines()).singleElement().asString().contains(cause);
              });
    }
    assertThat(desk.path("ran")).doesNotExist();
  }

  @Test
  void recordsNameTheRunAndItsCommandButNoArgument() {
    exec(Tools.require("curl"), "-s", "-d", "hush", "http://a.test/", "http://b.test/").output();
    exec("sh", "-c", "curl -s http://c.test/ # hush").output();

    List<JsonNode> clients = records().stream().map(record -> record.path("client")).toList();
    assertThat(clients)
        .extracting(client -> client.path("command").asText())
        .containsExactly("curl", "curl", "sh");
    String first = clients.get(0).path("run").asText();
    assertThat(first).matches("[0-9a-f]{16}").isEqualTo(clients.get(1).path("run").asText());
    assertThat(records().toString()).doesNotContain("hush");
    assertThat(
            desk.command("tool/bin/postern", "audit", "show", "--client", first)
                .with("../etc/state/exec/1/audit.jsonl")
                .output())
        .contains("a.test", "b.test", "run=" + first + " command=curl")
        .doesNotContain("c.test");
  }
}
