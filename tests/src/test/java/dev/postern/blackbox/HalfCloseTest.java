package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Tools;
import dev.postern.kit.Wire;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A client that stops sending after its request, as netcat and socat do, still gets its answer. */
class HalfCloseTest {
  enum Way {
    PLAIN,
    PLAIN_IN_CONNECT,
    FIN_BELOW_TLS,
    CLOSE_NOTIFY
  }

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin secure = lab.origin("secure.test", HTTP_1);
  static final Origin plain = lab.plainOrigin("plain.test");
  static final Postern postern =
      lab.postern("allow: [{%s}, {%s}]", secure.rule(), plain.rule()).start();
  static final Sandbox sandbox = postern.sandbox();

  static Origin originOf(Way way) {
    return way == Way.PLAIN || way == Way.PLAIN_IN_CONNECT ? plain : secure;
  }

  static String head(Way way, String method, String path, String... headers) {
    return sandbox.head(method, way == Way.PLAIN ? plain.url(path) : path, originOf(way), headers);
  }

  static Wire sendAndHalfClose(Way way, String requests) {
    Wire below = way == Way.PLAIN ? sandbox.wire() : sandbox.connected(originOf(way));
    Wire wire = originOf(way).equals(plain) ? below : sandbox.tlsOver(below, secure);
    wire.send(requests);
    (way == Way.CLOSE_NOTIFY ? wire : below).halfClose();
    return wire;
  }

  @ParameterizedTest
  @EnumSource(Way.class)
  void theWholeResponseComesAndThenTheClose(Way way) {
    var held = originOf(way).holds("/whole/" + way);
    String body = "x".repeat(300_000);

    Wire wire =
        sendAndHalfClose(way, head(way, "POST", "/whole/" + way, "Content-Length: 2") + "up");
    assertThat(held.join().text()).isEqualTo("up");
    // The proxy probes a waiting client with the first bytes of the status line.
    String start = wire.read(2);
    held.join().respond(200, "Content-Length: " + body.length()).write(body).end();

    assertThat(start + wire.untilClosed()).startsWith("HTTP/1.1 200 OK\r\n").endsWith("\n" + body);
    assertThat(postern.audit().request("/whole/" + way).path("complete").asBoolean()).isTrue();
  }

  @ParameterizedTest
  @EnumSource(Way.class)
  void pipelinedRequestsAreAllAnswered(Way way) {
    Wire wire = sendAndHalfClose(way, head(way, "GET", "/each").repeat(3));

    assertThat(wire.untilClosed().split("HTTP/1.1 200 OK", -1)).hasSize(4);
  }

  @ParameterizedTest
  @EnumSource(Way.class)
  void aRequestThatIsCutShortNeverEndsAtTheOrigin(Way way) {
    var held = originOf(way).holds("/cut/" + way);
    Wire below = way == Way.PLAIN ? sandbox.wire() : sandbox.connected(originOf(way));
    Wire wire = originOf(way).equals(plain) ? below : sandbox.tlsOver(below, secure);
    wire.send(head(way, "POST", "/cut/" + way, "Transfer-Encoding: chunked") + "2\nup\n");
    held.join().readThrough("up");

    (way == Way.CLOSE_NOTIFY ? wire : below).halfClose();

    assertThatThrownBy(held.join()::rest).isInstanceOf(Exchange.CutShort.class);
  }

  @Test
  void aClientThatHasGoneIsNotWaitedFor() {
    var held = secure.holds("/gone");
    Wire wire = sandbox.tlsWire(secure).send(sandbox.head("GET", "/gone", secure));
    held.join();

    wire.close();

    assertThat(postern.audit().request("/gone").path("complete").asBoolean()).isFalse();
  }

  @Test
  void norIsOneThatLeftJustBeforeAStreamBegan() {
    var held = plain.holds("/left");
    Wire wire = sandbox.wire().send(head(Way.PLAIN, "GET", "/left"));
    held.join();

    wire.close();
    held.join().respond(200);

    assertThat(postern.audit().request("/left").path("complete").asBoolean()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"TLS1.2", "TLS1.3"})
  void socatGetsItsAnswer(String version) {
    String script =
        """
        socat -d -d TCP4-LISTEN:0,bind=127.0.0.1 PROXY:127.0.0.1:$1,proxyport=$2 2>log &
        until port=$(grep -so 'listening.*' log); do sleep 0.05; done
        printf 'GET /socat HTTP/1.1\\r\\nHost: %s\\r\\n\\r\\n' "$1" |
          socat -t20 - "OPENSSL:127.0.0.1:${port##*:},verify=0,snihost=secure.test,max-version=$3"
        """;
    Tools.require("socat");

    assertThat(
            lab.command("sh", "-c", script, "sh", secure.authority(), postern.port(), version)
                .output())
        .startsWith("HTTP/1.1 200 OK")
        .endsWith("ok");
  }
}
