package dev.postern.blackbox;

import static dev.postern.kit.Bytes.json;
import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.hash.Hashing;
import dev.postern.kit.Exchange;
import dev.postern.kit.Frames;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Protocol;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Wire;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Inspected bodies of the largest size, in a sidecar's memory. */
class LargeBodyTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin old = lab.origin("old.test", HTTP_1);
  static final Origin modern = lab.origin("modern.test", HTTP_2);
  static final Postern postern =
      lab.postern(
              "allow: [{%s, llm: {api: openai}}, {%s, llm: {api: anthropic}}]",
              old.rule(), modern.rule())
          .env(
              "_JAVA_OPTIONS",
              "-Xmx48m -Xmn8m -XX:MaxDirectMemorySize=96m -XX:+ExitOnOutOfMemoryError")
          .start();
  static final String IMAGE =
      json(
          "{'type':'response.create','input':[{'image_url':'data:image/png;base64,"
              + "AbCd".repeat(8 << 20)
              + "'}]}");

  static String digest(String text) {
    return Hashing.sha256().hashString(text, UTF_8).toString();
  }

  @ParameterizedTest
  @EnumSource(Protocol.class)
  void aRequestOf32MiBArrivesUnchanged(Protocol client) {
    for (Origin origin : List.of(old, modern)) {
      origin.on(
          "/digest",
          (request, exchange) -> {
            String digest = digest(exchange.text());
            exchange.respond(200).write(digest).end();
          });
      Exchange call =
          postern
              .sandbox()
              .tunnel(origin, client)
              .begin(
                  "POST",
                  "/digest",
                  "Content-Type: application/json",
                  "Content-Length: " + IMAGE.length());

      assertThat(call.write(IMAGE).end().reply().body()).isEqualTo(digest(IMAGE));
    }
  }

  @Test
  void soDoesAWebSocketsMessage() {
    old.webSocket("/v1/responses", message -> List.of(digest(message)));
    Sandbox sandbox = postern.sandbox();
    Wire wire = sandbox.tlsWire(old);
    wire.send(
            sandbox.head(
                "GET",
                "/v1/responses",
                old,
                "Connection: Upgrade",
                "Upgrade: websocket",
                "Sec-WebSocket-Version: 13",
                "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=="))
        .head();

    wire.sendExactly("\u0081\u00ff\0\0\0\0" + Frames.int32(IMAGE.length()) + "\0\0\0\0" + IMAGE);

    assertThat(wire.read(66)).endsWith(digest(IMAGE));
  }

  @Test
  void jsonThatWouldFillTheHeapIsRefused() {
    Sandbox sandbox = postern.sandbox();
    String keys = IntStream.range(0, 19_000).mapToObj(i -> "'k" + i + "':0,").collect(joining());
    for (String body :
        List.of(
            IntStream.range(0, 2_000_000)
                .mapToObj(i -> "'k" + i + "':0")
                .collect(joining(",", "{", "}")),
            ("{" + keys + "'a':").repeat(150),
            "{'a':" + "[".repeat(30 << 20),
            "{'model':'" + "m".repeat(30 << 20) + "'}",
            "{'a':[" + "0,".repeat(15 << 20) + "0]}",
            IntStream.range(0, 500_000)
                .mapToObj(i -> "{'model':'m" + i + "'}")
                .collect(joining(",", "{'a':[", "]}")))) {
      assertThat(sandbox.post(old, "/refused", json(body)).outcome())
          .isEqualTo("403 operation_not_allowed");
    }
  }

  @Test
  void whatIsHeldIsChargedToItsClient() {
    Sandbox greedy = postern.sandbox().from("127.0.0.7");
    List<Exchange> calls = new ArrayList<>();
    for (int i = 0; i < 2; i++) {
      calls.add(
          greedy
              .tunnel(old, HTTP_2)
              .begin("POST", "/held", "Content-Type: application/json")
              .write(IMAGE.substring(0, 20 << 20)));
    }

    assertThat(calls.get(1).reply().outcome()).isEqualTo("503 overloaded");
    assertThat(postern.sandbox().post(old, "/ok", "{}").outcome()).isEqualTo("200");
    calls.get(0).abort();
    eventually()
        .until(() -> postern.admin("GET", "/metrics").body().contains("postern_buffered_bytes 0"));
  }
}
