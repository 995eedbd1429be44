package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Exchange;
import dev.postern.kit.Frames;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Tunnel;
import dev.postern.kit.Wire;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A client cannot know that a drain has begun, so what it sends next must still be served. */
class DrainTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);

  @Test
  void requestsThatCrossTheStartOfADrainAreServed() {
    Postern postern = lab.postern("allow: [{%s}]", api.rule()).limit("drainTimeout", "10m").start();
    Sandbox sandbox = postern.sandbox();
    Tunnel idle = sandbox.tunnel(api, HTTP_1);
    assertThat(idle.get("/before").status()).isEqualTo(200);
    Wire silent = sandbox.wire();
    Wire handshaken = sandbox.tlsWire(api);
    CompletableFuture<Exchange> origin = api.holds("/streaming");
    Wire streaming = sandbox.tlsWire(api).send(sandbox.head("GET", "/streaming", api));
    origin.join().respond(200, "Content-Length: 2").write("o");
    assertThat(streaming.head().header("Connection")).isNull();

    postern.running().terminate();
    eventually().until(() -> postern.admin("GET", "/readyz").status() == 503);
    origin.join().write("k").end();
    assertThat(streaming.read(2)).isEqualTo("ok");

    String post = sandbox.head("POST", "/after", api, "Content-Length: 0");
    assertThat(idle.send("POST", "/after", "Content-Length: 0").reply().status()).isEqualTo(200);
    assertThat(
            silent
                .send("CONNECT " + api.authority() + " HTTP/1.1\nHost: " + api.authority() + "\n\n")
                .head()
                .status())
        .isEqualTo(200);
    for (Wire wire : List.of(handshaken, streaming, sandbox.tlsOver(silent, api))) {
      Reply reply = wire.send(post).reply();
      assertThat(reply.status()).isEqualTo(200);
      assertThat(reply.header("Connection")).isEqualTo("close");
    }
    assertThat(postern.running().exitStatus()).isZero();
  }

  @Test
  void http2RequestThatCrossesTheFirstGoAwayIsServed() {
    Postern postern = lab.postern("allow: [{%s}]", api.rule()).limit("drainTimeout", "60s").start();
    Frames frames = postern.sandbox().frames(api);

    postern.running().terminate();

    assertThat(frames.next(Frames.GOAWAY).payload()).startsWith(Frames.int32(Integer.MAX_VALUE));
    List<String> request =
        List.of(
            ":method",
            "POST",
            ":scheme",
            "https",
            ":authority",
            api.authority(),
            ":path",
            "/crossing");
    frames.send(Frames.headers(1, Frames.END_HEADERS | Frames.END_STREAM, request));
    assertThat(frames.next(Frames.GOAWAY).payload()).startsWith(Frames.int32(1));
    assertThat(postern.audit().request("/crossing").path("status").asInt()).isEqualTo(200);
    assertThat(postern.stop()).isZero();
  }
}
