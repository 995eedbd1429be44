package dev.postern.blackbox;

import static dev.postern.kit.Frames.END_STREAM;
import static dev.postern.kit.Frames.GOAWAY;
import static dev.postern.kit.Frames.HEADERS;
import static dev.postern.kit.Frames.RST_STREAM;
import static dev.postern.kit.Frames.SETTINGS;
import static dev.postern.kit.Frames.frame;
import static dev.postern.kit.Frames.int32;
import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.inBackground;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Exchange;
import dev.postern.kit.Frames;
import dev.postern.kit.Head;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Site;
import dev.postern.kit.Wire;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Origins and clients that want another protocol, or more room, than Postern gives at first. */
class OriginProtocolTest {
  /** Netty leaves stream 1 to an upgrade. */
  static final int FIRST_STREAM = 3;

  static final String HTTP_1_1_REQUIRED = int32(0xd);
  static final String RESET = frame(RST_STREAM, 0, FIRST_STREAM, HTTP_1_1_REQUIRED);

  @RegisterExtension static final Lab lab = new Lab();
  static final Postern postern = lab.postern("allow: []").limit("maxHeaderBytes", "2KiB").start();
  static final Sandbox sandbox = postern.sandbox();

  final List<String> seen = new CopyOnWriteArrayList<>();

  static Stream<String> waysToRequireHttp1() {
    return Stream.of(
        RESET,
        frame(GOAWAY, 0, 0, int32(0) + HTTP_1_1_REQUIRED),
        frame(GOAWAY, 0, 0, int32(FIRST_STREAM) + HTTP_1_1_REQUIRED)
            + frame(RST_STREAM, 0, FIRST_STREAM, int32(8)));
  }

  @ParameterizedTest(name = "{index}")
  @MethodSource("waysToRequireHttp1")
  void aGetIsSentAgainOverHttp1AndLaterRequestsStartThere(String frames) {
    Site site = answersHttp2With(frames);

    assertThat(sandbox.get(site, "/").outcome()).isEqualTo("200");
    assertThat(sandbox.request("POST", site, "/").outcome()).isEqualTo("200");
    assertThat(seen).containsExactly("HTTP/2", "GET", "POST");
  }

  @Test
  void requestsThatRaceTheFirstAreAnsweredToo() {
    Site site = answersHttp2With(RESET);

    List<CompletableFuture<Void>> requests =
        Stream.generate(
                () ->
                    inBackground(() -> assertThat(sandbox.get(site, "/").status()).isEqualTo(200)))
            .limit(16)
            .toList();

    requests.forEach(CompletableFuture::join);
  }

  @ParameterizedTest
  @ValueSource(strings = {"POST", "DELETE"})
  void aRequestThatCouldActTwiceIsLeftToItsClient(String method) {
    Site site = answersHttp2With(RESET);

    Reply refusal = sandbox.request(method, site, "/");

    assertThat(refusal.outcome()).isEqualTo("502 upstream_protocol");
    assertThat(refusal.body()).contains("requires HTTP/1.1", "Send the request again");
    assertThat(seen).containsExactly("HTTP/2");
    assertThat(sandbox.request(method, site, "/").outcome()).isEqualTo("200");
  }

  @Test
  void aGetThatStandsForAnotherMethodIsNotSentAgain() {
    Site site = answersHttp2With(RESET);

    assertThat(sandbox.get(site, "/", "X-HTTP-Method-Override: DELETE").outcome())
        .isEqualTo("502 upstream_protocol");
    assertThat(seen).containsExactly("HTTP/2");
  }

  @Test
  void anotherResetLeavesTheOriginOnHttp2() {
    Site site = answersHttp2With(frame(RST_STREAM, 0, FIRST_STREAM, int32(2)));

    assertThat(sandbox.get(site, "/").outcome()).isEqualTo("502 upstream_protocol");
    assertThat(seen).containsExactly("HTTP/2");
  }

  /** A little too much ends the stream, and far too much the connection. */
  @ParameterizedTest
  @ValueSource(ints = {16, 60})
  void overLongHttp2HeadersAreNamedWithTheirSetting(int fields) {
    List<String> block = new ArrayList<>(List.of(":status", "200"));
    for (int i = 0; i < fields; i++) {
      block.addAll(List.of("x-" + i, "v".repeat(100)));
    }

    Reply refusal =
        sandbox.get(answersHttp2With(Frames.headers(FIRST_STREAM, END_STREAM, block)), "/");

    assertThat(refusal.outcome()).isEqualTo("502 upstream_protocol");
    assertThat(refusal.body()).contains("more than 2048 bytes", "limits.maxHeaderBytes");
  }

  @Test
  void overLongHttp1HeadersAreNamedWithTheirSetting() {
    Origin origin = allowed(lab.origin("api.test", HTTP_1));
    String cookie = "v".repeat(3000);
    origin.on("/", (request, exchange) -> exchange.respond(200, "Set-Cookie: " + cookie).end());

    Reply refusal = sandbox.get(origin, "/");

    assertThat(refusal.outcome()).isEqualTo("502 upstream_protocol");
    assertThat(refusal.body()).contains("more than 2048 bytes", "limits.maxHeaderBytes");
    assertThat(sandbox.get(origin, "/", "Cookie: " + cookie).body())
        .contains("limits.maxHeaderBytes");
  }

  @Test
  void anOfferOfSpdyIsRefusedWithTheRuleThatWouldCarryIt() {
    Origin origin = allowed(lab.origin("api.test", HTTP_1));

    Reply refusal =
        sandbox.request("POST", origin, "/exec", "Connection: Upgrade", "Upgrade: SPDY/3.1");

    assertThat(refusal.outcome()).isEqualTo("400 bad_request");
    assertThat(refusal.body()).contains("SPDY", "WebSocket", "tunnel: true");
    assertThat(origin.connections()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"TLS/1.2", "SPDY/3.1, h2c"})
  void anOfferThatTheRequestCanDoWithoutIsDropped(String offer) {
    Origin origin = allowed(lab.origin("api.test", HTTP_1));

    assertThat(sandbox.get(origin, "/", "Connection: Upgrade", "Upgrade: " + offer).outcome())
        .isEqualTo("200");
    assertThat(origin.lastRequest().headerNames()).doesNotContain("upgrade");
  }

  /** An origin that prefers HTTP/2, and answers 200 over HTTP/1.1. */
  private Site answersHttp2With(String frames) {
    return allowed(
        lab.rawOrigin("api.test", wire -> serve(wire, frames)).offering("h2", "http/1.1"));
  }

  private void serve(Wire wire, String frames) {
    Head head = wire.head();
    if (!head.method().equals("PRI")) {
      seen.add(head.method());
      wire.send("HTTP/1.1 200 OK\nContent-Length: 0\nConnection: close\n\n").untilClosed();
      return;
    }
    wire.read("SM\r\n\r\n".length());
    nextStream(wire);
    seen.add("HTTP/2");
    wire.sendExactly(frame(SETTINGS, 0, 0, "") + frame(SETTINGS, 1, 0, "") + frames);
    // Other requests may have joined the connection before the first was answered.
    try {
      while (true) {
        wire.sendExactly(frame(RST_STREAM, 0, nextStream(wire), HTTP_1_1_REQUIRED));
      }
    } catch (Exchange.CutShort closed) {
      wire.close();
    }
  }

  private static int nextStream(Wire wire) {
    while (true) {
      ByteBuffer header = ByteBuffer.wrap(wire.read(9).getBytes(ISO_8859_1));
      wire.read(header.getInt(0) >>> 8);
      if (header.get(3) == HEADERS) {
        return header.getInt(5);
      }
    }
  }

  private static <T extends Site> T allowed(T site) {
    postern.reload("allow: [{%s}]", site.rule());
    return site;
  }
}
