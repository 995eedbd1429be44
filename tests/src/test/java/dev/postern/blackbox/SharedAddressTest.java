package dev.postern.blackbox;

import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Http2Relay;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Wire;
import java.io.IOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import javax.net.ssl.SSLSocketFactory;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Many callers reach {@code listenTls} from one address, and none can starve another. */
class SharedAddressTest {
  private static final int CONNECTIONS = 80;

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin plain = lab.plainOrigin("plain.test");

  /** A flood leaves the address in debt for minutes, so every test also has that neighbour. */
  static final Postern postern =
      lab.postern("allow: [{%s}]", plain.rule())
          .limit("maxConnectionsPerClient", CONNECTIONS)
          .limit("maxRefusalsPerSecond", 1)
          .config(
              "listenTls",
              "{address: 127.0.0.1:0, cert: '%1$s', key: '%1$s', clientCa: '%2$s'}"
                  .formatted(lab.ca().issue("127.0.0.1").bundle(lab), lab.ca().certificateFile()))
          .config("clients", "[{name: actors, policy: test, spiffe: 'spiffe://ate.test/*'}]")
          .start();

  @BeforeAll
  static void strangersFloodIsCountedAndNotAllRecorded() throws IOException {
    SSLSocketFactory tls = lab.ca().trust().getSocketFactory();
    int sent = 2 * CONNECTIONS;
    for (int i = 0; i < sent; i++) {
      try (Socket socket = tls.createSocket("127.0.0.1", postern.port("TLS"))) {
        socket.getOutputStream().write("BAD\r\n\r\n".getBytes(StandardCharsets.US_ASCII));
        assertThat(socket.getInputStream().read()).isEqualTo('H');
      }
    }

    eventually().until(() -> dropped() + postern.audit().events("request").size() == sent);
    assertThat(dropped()).isPositive();
  }

  @Test
  void silentConnectionsLockNobodyOut() {
    for (int i = 0; i < 2 * CONNECTIONS; i++) {
      lab.own(Wire.toLoopback(postern.port("TLS")));
    }

    assertIsServed(relay("after-silence"));
  }

  @Test
  void strangersStreamsLockNobodyOut() {
    String script =
        """
        const fs = require("fs"), [proxy, ca] = process.argv.slice(1);
        const session = require("http2").connect(proxy, { ca: fs.readFileSync(ca) }).on("error", () => {});
        session.on("remoteSettings", () => {
          for (let i = 0; i < 200; i++) {
            session.request({ ":method": "CONNECT", ":authority": "no-port" }).on("error", () => {}).on("close", () => console.log("over")).end().resume();
          }
        });
        """;
    lab.own(
            lab.client(
                    "node",
                    "-e",
                    script,
                    "https://127.0.0.1:" + postern.port("TLS"),
                    lab.ca().certificateFile())
                .start())
        .awaitOutput("over");

    assertIsServed(relay("after-streams"));
  }

  @Test
  void streamsCountAsTheirClientsConnections() {
    Http2Relay greedy = relay("greedy");
    for (int i = 0; i < CONNECTIONS; i++) {
      lab.own(Wire.toLoopback(greedy.port()));
    }

    greedy.awaitAnswer("503 overloaded");
    assertIsServed(relay("modest"));
  }

  @Test
  void stalledStreamsStopNoOtherOnTheirConnection() {
    int stalled = CONNECTIONS - 10;
    plain.on("/held", (request, exchange) -> {});
    Http2Relay relay = relay("stalling");
    for (int i = 0; i < stalled; i++) {
      lab.own(Wire.toLoopback(relay.port()))
          .send("GET /held HTTP/1.1\nHost: plain.test\n\n" + "x".repeat(400_000));
    }
    eventually().until(() -> plain.targets().stream().filter("/held"::equals).count() == stalled);

    assertIsServed(relay);
  }

  private static void assertIsServed(Http2Relay relay) {
    Wire wire = lab.own(Wire.toLoopback(relay.port()));
    assertThat(wire.send("GET / HTTP/1.1\nHost: plain.test\n\n").reply().outcome())
        .isEqualTo("200");
  }

  private static Http2Relay relay(String actor) {
    Path bundle = lab.ca().issueSvid(Duration.ofHours(1), "spiffe://ate.test/" + actor).bundle(lab);
    return new Http2Relay(lab, postern, bundle, plain.authority());
  }

  private static int dropped() {
    String metrics = postern.admin("GET", "/metrics").body();
    return (int)
        Double.parseDouble(
            metrics.replaceFirst("(?s).*\npostern_connections_dropped_total (\\S+).*", "$1"));
  }
}
