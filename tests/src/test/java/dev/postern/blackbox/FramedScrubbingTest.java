package dev.postern.blackbox;

import static dev.postern.kit.Canary.mask;
import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.kit.Canary;
import dev.postern.kit.Exchange;
import dev.postern.kit.Head;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.RawOrigin;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Wire;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Scrubbing where the exact bytes matter: status lines, WebSocket frames and gRPC messages. */
class FramedScrubbingTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Canary SECRET = new Canary();
  static final String RAW = SECRET.raw();
  static final int TEXT = 0x01;
  static final int BINARY = 0x02;
  static final int CLOSE = 0x08;
  static final int PING = 0x09;
  static final int COMPRESSED = 0x40;
  static final int FINAL = 0x80;
  static final int MASKED = 0x80;
  static final String ACCEPTED =
      "HTTP/1.1 101 Switching\nConnection: Upgrade\nUpgrade: websocket\n";
  static final Map<String, Consumer<Wire>> scripts = new ConcurrentHashMap<>();
  static final Map<String, Head> requests = new ConcurrentHashMap<>();
  static final RawOrigin raw =
      lab.rawOrigin(
          "raw.test",
          wire -> {
            Head request = wire.head();
            requests.put(request.target(), request);
            scripts.get(request.target()).accept(wire);
          });
  static final Origin grpc = lab.origin("grpc.test", HTTP_2);
  static final Postern postern =
      lab.postern(
              """
              allow: [{%s, credential: key}, {%s, credential: key}]
              credentials: {key: {fromEnv: KEY}}
              """,
              raw.rule(), grpc.rule())
          .env("KEY", RAW)
          .start();
  static final Sandbox sandbox = postern.sandbox();

  @Test
  void reasonPhraseHoldsNoSecret() {
    scripts.put(
        "/reason", wire -> wire.send("HTTP/1.1 403 Bad " + RAW + "\nContent-Length: 0\n\n"));

    String response =
        sandbox
            .tlsWire(raw)
            .send(sandbox.head("GET", "/reason", raw, "Connection: close"))
            .untilClosed();

    assertThat(response).startsWith("HTTP/1.1 403").doesNotContain(SECRET.traces());
  }

  @Test
  void webSocketIsOfferedNoExtensionAndItsHandshakeIsMasked() {
    Wire wire = upgrade("/offer", "Echo: " + RAW + "\n", "");

    assertThat(wire.head().header("Echo")).isEqualTo(mask(RAW));
    assertThat(requests.get("/offer").header("Authorization")).isEqualTo("Bearer " + RAW);
    assertThat(requests.get("/offer").headerNames()).doesNotContain("sec-websocket-extensions");
  }

  @Test
  void eachMessageArrivesMaskedInItsOwnFrameWhileTheSocketStaysOpen() {
    Wire wire = upgrade("/messages", "", frames(RAW));

    assertThat(wire.head().status()).isEqualTo(101);
    assertThat(wire.read(frames(RAW).length())).isEqualTo(frames(mask(RAW)));
  }

  static String frames(String secret) {
    return frame(FINAL | TEXT, "hi")
        + frame(FINAL | TEXT, "key " + secret)
        + frame(FINAL | PING, secret)
        + frame(FINAL | BINARY, "x".repeat(300) + secret)
        + frame(FINAL | TEXT, "")
        + frame(FINAL | CLOSE, "\u0003\u00e8" + secret);
  }

  @Test
  void secretSplitAcrossFragmentsIsMasked() {
    Wire wire = upgrade("/fragments", "", fragments(RAW));

    assertThat(wire.head().status()).isEqualTo(101);
    assertThat(wire.read(fragments(RAW).length())).isEqualTo(fragments(mask(RAW)));
  }

  static String fragments(String secret) {
    return IntStream.range(1, secret.length())
        .mapToObj(at -> frame(TEXT, secret.substring(0, at)) + frame(FINAL, secret.substring(at)))
        .collect(Collectors.joining());
  }

  @Test
  void webSocketTakesTurns() {
    String question = bytes(FINAL | TEXT, MASKED | 2, 0, 0, 0, 0) + "yo";
    scripts.put(
        "/turns",
        origin -> {
          origin.send(ACCEPTED + "\n");
          while (origin.read(question.length()).equals(question)) {
            origin.sendExactly(frame(FINAL | TEXT, RAW));
          }
        });
    Wire wire = offerUpgrade("/turns");
    wire.head();

    for (int turn = 0; turn < 3; turn++) {
      assertThat(wire.sendExactly(question).read(2 + RAW.length()))
          .isEqualTo(frame(FINAL | TEXT, mask(RAW)));
    }
  }

  @RepeatedTest(5)
  void webSocketEndsWhenItsClientLeavesWithFramesOnTheirWay() {
    String path = "/" + UUID.randomUUID();
    Wire wire = upgrade(path, "", frame(FINAL | BINARY, "x".repeat(1000)).repeat(16_000));
    assertThat(wire.head().status()).isEqualTo(101);
    wire.read(1000);

    wire.reset();

    assertThat(postern.audit().request(path).path("status").asInt()).isEqualTo(101);
  }

  @Test
  void compressedFrameEndsTheWebSocket() {
    Wire wire = upgrade("/compressed", "", frame(FINAL | COMPRESSED | TEXT, "unreadable"));

    assertThat(wire.untilClosed()).doesNotContain("unreadable");
  }

  @Test
  void grpcMessagesArriveOneByOneAndMasked() {
    var held = grpc.holds("/test.Echo/Stream");
    Exchange client = grpcCall("/test.Echo/Stream");
    Exchange origin = held.join().respond(200, "Content-Type: application/grpc");
    assertThat(grpc.lastRequest().headerNames()).doesNotContain("grpc-accept-encoding");
    client.head();

    origin.write(message(0, "first"));
    assertThat(client.readThrough("first")).isEqualTo(message(0, "first"));
    String second = message(0, RAW + "!");
    origin.write(second.substring(0, 20)).write(second.substring(20));
    assertThat(client.readThrough("!")).isEqualTo(message(0, mask(RAW) + "!"));

    origin.end("grpc-status: 16", "grpc-message: bad " + SECRET.percentEncoded());
    assertThat(client.rest()).isEmpty();
    assertThat(client.trailers().get("grpc-message"))
        .isEqualTo("bad " + mask(SECRET.percentEncoded()));
  }

  @Test
  void compressedGrpcMessageIsRefused() {
    var held = grpc.holds("/test.Echo/Packed");
    Exchange client = grpcCall("/test.Echo/Packed");
    Exchange origin = held.join().respond(200, "Content-Type: application/grpc");
    client.head();

    origin.write(message(1, "unreadable")).end("grpc-status: 0");

    assertThatThrownBy(client::read).isInstanceOf(Exchange.CutShort.class);
  }

  static Exchange grpcCall(String path) {
    return sandbox
        .tunnel(grpc, HTTP_2)
        .send(
            "POST",
            path,
            "Content-Type: application/grpc",
            "TE: trailers",
            "grpc-accept-encoding: gzip");
  }

  /** The origin accepts, sends the frames, and keeps the socket open. */
  static Wire upgrade(String path, String headerLines, String frames) {
    scripts.put(
        path, wire -> wire.send(ACCEPTED + headerLines + "\n").sendExactly(frames).untilClosed());
    return offerUpgrade(path);
  }

  static Wire offerUpgrade(String path) {
    return sandbox
        .tlsWire(raw)
        .send(
            sandbox.head(
                "GET",
                path,
                raw,
                "Connection: Upgrade",
                "Upgrade: websocket",
                "Sec-WebSocket-Version: 13",
                "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==",
                "Sec-WebSocket-Extensions: permessage-deflate"));
  }

  static String frame(int flags, String payload) {
    int size = payload.length();
    return (size < 126 ? bytes(flags, size) : bytes(flags, 126, size >> 8, size & 0xff)) + payload;
  }

  static String message(int compressed, String payload) {
    return bytes(compressed, 0, 0, 0, payload.length()) + payload;
  }

  static String bytes(int... values) {
    return new String(values, 0, values.length);
  }
}
