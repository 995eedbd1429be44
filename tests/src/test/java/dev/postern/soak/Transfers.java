package dev.postern.soak;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.aayushatharva.brotli4j.Brotli4jLoader;
import com.aayushatharva.brotli4j.encoder.BrotliOutputStream;
import com.aayushatharva.brotli4j.encoder.Encoder;
import com.github.luben.zstd.ZstdOutputStream;
import dev.postern.kit.Canary;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Load;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Protocol;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.Site;
import dev.postern.kit.Tunnel;
import dev.postern.kit.Wire;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** Bodies, streams, aborts and tunnels, over each pair of HTTP versions. */
final class Transfers implements Workload {
  private static final byte[] BLOCK = new byte[256 << 10];
  private static final int EVENTS = 5;
  private static final String FRAME = "\u0081\u0082\0\0\0\0yo";
  private static final String ECHO = "\u0081\u0002yo";

  static {
    new Random(1).nextBytes(BLOCK);
    Brotli4jLoader.ensureAvailability();
  }

  private interface Compressor {
    OutputStream onto(OutputStream packed) throws IOException;
  }

  private final Canary secret = new Canary();
  final Origin one;
  private final Origin two;
  private final Origin opaque;
  private final Site sockets;
  private final AtomicInteger sent;

  Transfers(Lab lab, AtomicInteger sent) {
    this.sent = sent;
    one = scripted(lab.origin("one.test", HTTP_1));
    two = scripted(lab.origin("two.test", HTTP_2));
    opaque = lab.plainOrigin("opaque.test");
    sockets = lab.rawOrigin("sockets.test", Transfers::echoFrames);
  }

  @Override
  public String rules() {
    return """
        - {%1$s, paths: [/public/**]}
        - {%2$s, paths: [/public/**]}
        - {%1$s, credential: key}
        - {%2$s, credential: key}
        - {%3$s, credential: key}
        - {%4$s, tunnel: true}
        """
        .formatted(one.rule(), two.rule(), sockets.rule(), opaque.rule());
  }

  @Override
  public List<String> credentials() {
    return List.of("key: {fromEnv: KEY, inject: {basic: " + Canary.USER + "}}");
  }

  @Override
  public void configure(Setup setup) {
    setup.env("KEY", secret.raw());
  }

  @Override
  public void drive(Postern postern, Load load) {
    Sandbox sandbox = postern.sandbox();
    for (Protocol protocol : Protocol.values()) {
      for (Origin origin : List.of(one, two)) {
        String pair = protocol + " to " + origin.host();
        Tunnel kept = sandbox.tunnel(origin, protocol);
        load.repeat("kept, " + pair, 300, () -> everyKind(kept));
        load.repeat("aborts, " + pair, 1000, () -> aborts(sandbox, origin, protocol));
      }
    }
    load.repeat("WebSocket", 500, () -> webSocket(sandbox));
    load.repeat(
        "tunnel",
        250,
        () -> {
          sent.incrementAndGet();
          try (Wire wire = sandbox.connected(opaque)) {
            assertThat(wire.send(sandbox.head("GET", "/", opaque)).reply().body()).isEqualTo("ok");
          }
        });
  }

  private void everyKind(Tunnel tunnel) throws IOException {
    String masked = "Basic " + Canary.mask(secret.basic());
    assertThat(get(tunnel, "/public/small").reply().body()).isEqualTo("ok");
    assertThat(get(tunnel, "/echo").reply().body()).isEqualTo(masked);
    assertThat(decoded(get(tunnel, "/gzip", "Accept-Encoding: gzip"))).isEqualTo(masked);
    for (String coding : List.of("br", "zstd")) {
      assertThat(get(tunnel, "/" + coding, "Accept-Encoding: " + coding).reply().body())
          .as(coding)
          .isEqualTo(masked);
    }
    for (String path : List.of("/download", "/public/download")) {
      Exchange download = get(tunnel, path);
      assertThat(download.head().status()).isEqualTo(200);
      assertThat(Arrays.mismatch(download.rest(), BLOCK)).as(path).isEqualTo(-1);
    }
    sent.incrementAndGet();
    assertThat(tunnel.begin("POST", "/upload").write(BLOCK).end().reply().body())
        .isEqualTo("whole");
    assertThat(get(tunnel, "/events").reply().body()).isEqualTo("data: tick\n\n".repeat(EVENTS));
  }

  /** On new connections: the client leaves a download and an upload, then the origin leaves. */
  private void aborts(Sandbox sandbox, Origin origin, Protocol protocol) {
    try (Tunnel tunnel = sandbox.tunnel(origin, protocol)) {
      Exchange download = get(tunnel, "/unfinished");
      assertThat(download.head().status()).isEqualTo(200);
      download.abort();
    }
    try (Tunnel tunnel = sandbox.tunnel(origin, protocol)) {
      sent.incrementAndGet();
      Exchange upload = tunnel.begin("POST", "/early").write("the start");
      assertThat(upload.head().status()).isEqualTo(200);
      upload.write(BLOCK).abort();
    }
    try (Tunnel tunnel = sandbox.tunnel(origin, protocol)) {
      sent.incrementAndGet();
      Exchange cut = tunnel.begin("POST", "/cut");
      assertThat(cut.write("the start").head().status()).isEqualTo(200);
      assertThatThrownBy(cut.end()::rest).isInstanceOf(Exchange.CutShort.class);
    }
  }

  private void webSocket(Sandbox sandbox) {
    sent.incrementAndGet();
    try (Wire wire = sandbox.tlsWire(sockets)) {
      wire.send(sandbox.head("GET", "/ws", sockets, "Connection: Upgrade", "Upgrade: websocket"));
      assertThat(wire.head().status()).isEqualTo(101);
      for (int i = 0; i < EVENTS; i++) {
        assertThat(wire.sendExactly(FRAME).read(ECHO.length())).isEqualTo(ECHO);
      }
    }
  }

  private Exchange get(Tunnel tunnel, String path, String... headers) {
    sent.incrementAndGet();
    return tunnel.send("GET", path, headers);
  }

  private static String decoded(Exchange exchange) throws IOException {
    if (exchange.head().header("Content-Encoding") == null) {
      return exchange.text();
    }
    try (var plain = new GZIPInputStream(new ByteArrayInputStream(exchange.rest()))) {
      return new String(plain.readAllBytes(), UTF_8);
    }
  }

  private static void echoFrames(Wire wire) {
    wire.head();
    wire.send("HTTP/1.1 101 Switching Protocols\nConnection: Upgrade\nUpgrade: websocket\n\n");
    while (wire.read(FRAME.length()).equals(FRAME)) {
      wire.sendExactly(ECHO);
    }
  }

  private static void echoes(Origin origin, String coding, Compressor compressor) {
    origin.on(
        "/" + coding,
        (request, reply) -> {
          ByteArrayOutputStream packed = new ByteArrayOutputStream();
          try (OutputStream out = compressor.onto(packed)) {
            out.write(request.header("Authorization").getBytes(UTF_8));
          }
          reply.respond(200, "Content-Encoding: " + coding).write(packed.toByteArray()).end();
        });
  }

  private static Origin scripted(Origin origin) {
    origin.on(
        "/echo",
        (request, reply) -> reply.respond(200).write(request.header("Authorization")).end());
    echoes(origin, "gzip", GZIPOutputStream::new);
    echoes(
        origin, "br", out -> new BrotliOutputStream(out, new Encoder.Parameters().setQuality(1)));
    echoes(origin, "zstd", ZstdOutputStream::new);
    Origin.Script download = (request, reply) -> reply.respond(200).write(BLOCK).end();
    origin.on("/download", download);
    origin.on("/public/download", download);
    origin.on(
        "/upload",
        (request, reply) -> {
          boolean whole = Arrays.equals(reply.rest(), BLOCK);
          reply.respond(200).write(whole ? "whole" : "damaged").end();
        });
    origin.on(
        "/events",
        (request, reply) -> {
          reply.respond(200, "Content-Type: text/event-stream");
          for (int i = 0; i < EVENTS; i++) {
            reply.write("data: tick\n\n");
            Thread.sleep(20);
          }
          reply.end();
        });
    origin.on("/unfinished", (request, reply) -> reply.respond(200).write(BLOCK));
    origin.on("/early", (request, reply) -> reply.respond(200).write("go on").rest());
    origin.on(
        "/cut",
        (request, reply) -> {
          reply.respond(200).write("half").rest();
          reply.abort();
        });
    origin.on(
        "/huge",
        (request, reply) -> {
          reply.respond(200);
          for (int i = 0; i < 64; i++) {
            reply.write(BLOCK);
          }
          reply.end();
        });
    return origin;
  }
}
