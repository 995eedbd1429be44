package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.kit.Exchange;
import dev.postern.kit.Head;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Protocol;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Tunnel;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Promise 8, for every pair of client and origin protocols. */
@ParameterizedClass(name = "{0} client, {1} origin")
@CsvSource({"HTTP_1, HTTP_1", "HTTP_1, HTTP_2", "HTTP_2, HTTP_1", "HTTP_2, HTTP_2"})
class TransparencyTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin one = lab.origin("one.test", HTTP_1);
  static final Origin two = lab.origin("two.test", HTTP_2);
  static final Origin maskedOne = lab.origin("masked-one.test", HTTP_1);
  static final Origin maskedTwo = lab.origin("masked-two.test", HTTP_2);
  static final Postern postern =
      lab.postern(
              """
      allow:
        - {%s}
        - {%s}
        - {%s, credential: key}
        - {%s, credential: key}
      deny:
        - {host: one.test, paths: [/denied]}
        - {host: two.test, paths: [/denied]}
      credentials:
        key: {fromEnv: KEY, inject: bearer}
      """,
              one.rule(), two.rule(), maskedOne.rule(), maskedTwo.rule())
          .env("KEY", "a-key-longer-than-any-event")
          .start();
  static final Sandbox sandbox = postern.sandbox();

  final Protocol clientProtocol;
  final Origin origin;
  final Tunnel tunnel;
  final String path = "/" + UUID.randomUUID();

  TransparencyTest(Protocol client, Protocol server) {
    clientProtocol = client;
    origin = server == HTTP_1 ? one : two;
    tunnel = sandbox.tunnel(origin, client);
  }

  @Test
  void noPortIsAddedToAHostThatHasNone() {
    assertThat(tunnel.get("/signed", "Host: " + origin.host()).status()).isEqualTo(200);
    assertThat(origin.lastRequest().authority()).isEqualTo(origin.host());
  }

  @Test
  void targetAndHostArriveByteForByte() {
    for (String target :
        List.of(
            "/@scope%2fpkg",
            "/a//b;c=%7E/?", "/blob?X-Amz-Signature=a%2Bb+c&e=&e&long=" + "x".repeat(12_000))) {
      assertThat(
              tunnel.get(target, "Host: " + origin.authority().toUpperCase(Locale.ROOT)).status())
          .isEqualTo(200);
      assertThat(origin.lastRequest().target()).isEqualTo(target);
      assertThat(origin.lastRequest().authority())
          .isEqualTo(origin.authority().toUpperCase(Locale.ROOT));
    }
  }

  @Test
  void headersAreNeitherAddedMergedNorReordered() {
    String large = "j".repeat(30_000);
    origin.on(
        path,
        (request, exchange) ->
            exchange
                .respond(
                    418,
                    "Set-Cookie: b=2",
                    "Set-Cookie: a=1",
                    "X-Large: " + large,
                    "Content-Length: 0")
                .end());

    Reply reply = tunnel.get(path, "X-Many: b", "X-Many: a", "X-Large: " + large);

    Head request = origin.lastRequest();
    assertThat(request.all("X-Many")).containsExactly("b", "a");
    assertThat(request.header("X-Large")).isEqualTo(large);
    assertThat(request.headerNames()).isSubsetOf("host", "x-many", "x-large");
    assertThat(reply.status()).isEqualTo(418);
    assertThat(reply.head().all("Set-Cookie")).containsExactly("b=2", "a=1");
    assertThat(reply.head().headerNames())
        .containsExactlyInAnyOrder("set-cookie", "x-large", "content-length");
  }

  @Test
  void proxyPasswordStopsAtTheProxy() {
    assertThat(tunnel.get(path, "Proxy-Authorization: " + Sandbox.basic("a", "b")).status())
        .isEqualTo(200);

    assertThat(origin.lastRequest().headerNames()).doesNotContain("proxy-authorization");
  }

  @Test
  void bodiesAndTrailersPassBothWays() {
    var held = origin.holds(path);
    Exchange client = tunnel.begin("POST", path, "TE: trailers").write("up").end("X-Sum: 1");

    Exchange server = held.join();
    assertThat(server.text()).isEqualTo("up");
    assertThat(server.trailers().get("X-Sum")).isEqualTo("1");
    server.respond(200).write("down").end("X-Sum: 2");

    Reply reply = client.reply();
    assertThat(reply.body()).isEqualTo("down");
    assertThat(reply.trailers().get("X-Sum")).isEqualTo("2");
  }

  @Test
  void earlyHintsComeBeforeTheResponse() {
    var held = origin.holds(path);
    Exchange client = tunnel.send("GET", path);

    held.join().respond(103, "Link: </a.css>");
    Head hints = client.head();
    held.join().respond(200).write("page").end();

    assertThat(hints.status()).isEqualTo(103);
    assertThat(hints.header("Link")).isEqualTo("</a.css>");
    assertThat(client.reply().body()).isEqualTo("page");
  }

  @Test
  void expectContinueGets100ThenTheAnswerAndLeavesTheConnectionUsable() {
    origin.on(
        path,
        (request, exchange) -> {
          String body = exchange.respond(100).text();
          exchange.respond(200).write(body).end();
        });
    Exchange client = tunnel.begin("PUT", path, "Expect: 100-continue", "Content-Length: 4");

    assertThat(client.head().status()).isEqualTo(100);
    assertThat(client.write("body").end().reply().body()).isEqualTo("body");
    assertThat(tunnel.get("/").status()).isEqualTo(200);
  }

  @Test
  void deniedUploadIsRefusedBeforeItsBody() {
    assertThat(
            tunnel
                .begin("PUT", "/denied", "Expect: 100-continue", "Content-Length: 4")
                .head()
                .status())
        .isEqualTo(403);
  }

  @Test
  void responsesWithoutABodyKeepTheConnectionInStep() {
    origin.on(
        path + "/head", (request, exchange) -> exchange.respond(200, "Content-Length: 1234").end());
    origin.on(path + "/204", (request, exchange) -> exchange.respond(204).end());
    origin.on(path + "/304", (request, exchange) -> exchange.respond(304).end());

    assertThat(tunnel.send("HEAD", path + "/head").reply().header("Content-Length"))
        .isEqualTo("1234");
    assertThat(tunnel.get(path + "/204").status()).isEqualTo(204);
    assertThat(tunnel.get(path + "/304").status()).isEqualTo(304);
    assertThat(tunnel.get("/").body()).isEqualTo("ok");
  }

  @ParameterizedTest
  @ValueSource(strings = {"Content-Type: text/event-stream", "X-No-Content-Type: 1"})
  void eachEventArrivesBeforeTheNextIsSent(String header) {
    Origin masked = origin == one ? maskedOne : maskedTwo;
    var held = masked.holds(path);
    Exchange client = sandbox.tunnel(masked, clientProtocol).send("GET", path);
    Exchange server = held.join().respond(200, header);
    assertThat(client.head().status()).isEqualTo(200);

    for (String event : List.of("data: 1\n\n", "data: 2\n\n")) {
      server.write(event);
      assertThat(client.readThrough("\n\n")).isEqualTo(event);
    }
    server.end();
    assertThat(client.text()).isEmpty();
  }

  @Test
  void requestAndResponseStreamAtTheSameTime() {
    var held = origin.holds(path);
    Exchange client = tunnel.begin("POST", path).write("ping");
    Exchange server = held.join();

    server.respond(200).write(server.readThrough("ping"));
    client.head();
    client.write(client.readThrough("ping") + " again").end();

    assertThat(server.text()).isEqualTo("ping again");
    server.end();
    assertThat(client.text()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"Content-Length: 100", "X-No-Length: 1"})
  void bodyCutShortUpstreamNeverEndsCleanly(String header) {
    var held = origin.holds(path);
    Exchange client = tunnel.send("GET", path);
    held.join().respond(200, header).write("half");
    client.head();
    client.readThrough("half");

    held.join().abort();

    assertThatThrownBy(client::rest).isInstanceOf(Exchange.CutShort.class);
    assertThat(postern.audit().request(path).path("complete").asText()).isEqualTo("false");
  }

  @Test
  void uploadCutShortNeverEndsCleanly() {
    var held = origin.holds(path);
    Exchange client = tunnel.begin("POST", path).write("half");
    held.join().readThrough("half");

    client.abort();

    assertThatThrownBy(held.join()::rest).isInstanceOf(Exchange.CutShort.class);
  }

  @Test
  void originMayAnswerBeforeTheUploadEnds() {
    origin.on(path, (request, exchange) -> exchange.respond(413).write("too large").end());

    assertThat(tunnel.begin("POST", path).write("start").reply().body()).isEqualTo("too large");
  }
}
