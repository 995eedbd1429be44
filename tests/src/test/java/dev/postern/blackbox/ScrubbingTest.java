package dev.postern.blackbox;

import static dev.postern.kit.Canary.mask;
import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.inBackground;
import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.kit.Canary;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Protocol;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** An origin gives the secret back, over each pair of protocols. */
@ParameterizedClass(name = "{0} client, {1} origin")
@CsvSource({"HTTP_1, HTTP_1", "HTTP_1, HTTP_2", "HTTP_2, HTTP_1", "HTTP_2, HTTP_2"})
record ScrubbingTest(Protocol client, Protocol server) {
  @RegisterExtension static final Lab lab = new Lab();
  static final Canary SECRET = new Canary();
  static final String RAW = SECRET.raw();
  static final Origin one = lab.origin("one.test", HTTP_1);
  static final Origin two = lab.origin("two.test", HTTP_2);
  static final Origin open = lab.origin("open.test", HTTP_1);
  static final Postern postern =
      lab.postern(
              """
              allow:
                - {%4$s}
                - {%1$s, credential: key}
                - {%2$s, credential: key}
              credentials: {key: {fromEnv: KEY, inject: {basic: %3$s}}}
              """,
              one.rule(), two.rule(), Canary.USER, open.rule())
          .env("KEY", RAW)
          .env("_JAVA_OPTIONS", "-Xmx40m -XX:MaxDirectMemorySize=32m")
          .start();
  static final Sandbox sandbox = postern.sandbox();

  /** Both ends of one request. */
  record Call(String path, Exchange client, Exchange origin) {}

  @Test
  void echoOfTheRequestsHeadersHoldsNoSecret() {
    Call call = call();
    String echo = origin().lastRequest().header("Authorization");
    call.origin.respond(200, "Content-Length: " + echo.length()).write(echo).end();

    Reply reply = call.client.reply();
    assertThat(reply.body()).isEqualTo("Basic " + mask(SECRET.basic()));
    assertThat(reply.header("Content-Length")).isEqualTo(String.valueOf(echo.length()));
  }

  @Test
  void eachFormIsMaskedInEachPartOfAResponseAndCounted() {
    for (String form : SECRET.forms()) {
      Call call = call("TE: trailers");
      String text = "<" + form + ">";
      call.origin.respond(103, "Link: " + text).respond(200, "Echo: " + text);
      call.origin.write(text).end("Late: " + text);

      String hint = call.client.head().header("Link");
      Reply reply = call.client.reply();
      assertThat(List.of(hint, reply.header("Echo"), reply.body(), reply.trailers().get("Late")))
          .containsOnly("<" + mask(form) + ">");
      assertThat(postern.audit().request(call.path).path("scrubbed").asInt()).isEqualTo(4);
    }
  }

  @Test
  void secretSentAByteAtATimeIsMasked() {
    Call call = call();
    call.origin.respond(200);
    ("a" + RAW + "z").chars().forEach(c -> call.origin.write(new byte[] {(byte) c}));
    call.origin.end();

    assertThat(call.client.reply().body()).isEqualTo("a" + mask(RAW) + "z");
  }

  @Test
  void bodyWithoutTheSecretIsUnchanged() {
    byte[] noise = new byte[1 << 18];
    new Random(1).nextBytes(noise);
    Call call = call();
    byte[] nearMiss = RAW.substring(0, 7).getBytes(UTF_8);
    System.arraycopy(nearMiss, 0, noise, noise.length - nearMiss.length, nearMiss.length);
    inBackground(() -> call.origin.respond(200).write(noise).end());

    call.client.head();
    assertThat(call.client.rest()).isEqualTo(noise);
    assertThat(postern.audit().request(call.path).path("scrubbed").asInt()).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"Content-Type: text/event-stream", "No-Type: given"})
  void eachEventArrivesBeforeTheNextIsSent(String header) {
    Call call = call();
    call.origin.respond(200, header).write("data: 1\n\n");
    call.client.head();
    assertThat(call.client.readThrough("\n\n")).isEqualTo("data: 1\n\n");

    call.origin.write("data: " + RAW + "\n\n");
    assertThat(call.client.readThrough("\n\n")).isEqualTo("data: " + mask(RAW) + "\n\n");
  }

  @Test
  void compressedEventsStreamToo() throws IOException {
    Call call = call("Accept-Encoding: gzip");
    call.origin.respond(200, "Content-Encoding: gzip");
    ByteArrayOutputStream flushed = new ByteArrayOutputStream();
    try (OutputStream gzip = new GZIPOutputStream(flushed, true)) {
      for (String event : List.of("data: 1\n\n", "data: " + RAW + "\n\n")) {
        gzip.write(event.getBytes(UTF_8));
        gzip.flush();
        call.origin.write(flushed.toByteArray());
        flushed.reset();
        if (!event.contains(RAW)) {
          call.client.head();
        }
        assertThat(call.client.readThrough("\n\n")).isEqualTo(event.replace(RAW, mask(RAW)));
      }
    }
  }

  @Test
  void whatIsHeldBackDoesNotTellARightGuessFromAWrongOne() {
    for (String guess : List.of(RAW.substring(0, 8), "no-match")) {
      Call call = call();
      call.origin.respond(200).write("line\n" + guess);
      call.client.head();
      assertThat(call.client.readThrough("\n")).isEqualTo("line\n");

      call.origin.abort();
      assertThatThrownBy(call.client::read).isInstanceOf(Exchange.CutShort.class);
    }
  }

  @Test
  void originIsOfferedOnlyCodingsThatCanBeRead() {
    assertThat(offered("Accept-Encoding: br, gzip, zstd, deflate, *"))
        .contains("gzip")
        .isSubsetOf("gzip", "deflate", "identity");
    assertThat(offered("Accept-Encoding: br")).containsExactly("identity");
    assertThat(offered()).containsExactly("identity");
    assertThat(offered("Accept-Encoding: gzip", "Range: bytes=0-9")).containsExactly("identity");
  }

  @ParameterizedTest
  @ValueSource(strings = {"gzip", "deflate"})
  void compressedBodyIsDecodedAndMasked(String coding) {
    byte[] packed = pack(coding, "key=" + RAW + ";", 1);
    Call call = call("Accept-Encoding: gzip, deflate");
    call.origin.respond(200, "Content-Encoding: " + coding, "Content-Length: " + packed.length);
    call.origin.write(packed).end();

    Reply reply = call.client.reply();
    assertThat(reply.body()).isEqualTo("key=" + mask(RAW) + ";");
    assertThat(reply.head().headerNames()).doesNotContain("content-encoding", "content-length");
  }

  @ParameterizedTest
  @ValueSource(strings = {"compress", "gzip, gzip"})
  void codingThatCannotBeReadIsRefused(String coding) {
    Call call = call();
    call.origin.respond(200, "Content-Encoding: " + coding).write(RAW).end();

    Reply reply = call.client.reply();
    assertThat(reply.outcome()).isEqualTo("502 upstream_protocol");
    assertThat(reply.toString()).doesNotContain(SECRET.traces());
  }

  @Test
  void hostWithoutACredentialLeavesCodingsAlone() {
    open.on("/public/", (request, o) -> o.respond(200, "Content-Encoding: br").write("x").end());

    Reply reply = sandbox.tunnel(open, client).get("/public/a", "Accept-Encoding: br");

    assertThat(open.lastRequest().header("Accept-Encoding")).isEqualTo("br");
    assertThat(reply.header("Content-Encoding")).isEqualTo("br");
    assertThat(reply.body()).isEqualTo("x");
  }

  @Test
  void truncatedGzipNeverEndsCleanly() {
    byte[] packed = pack("gzip", "some text\n", 100);
    Call call = call();
    call.origin.respond(200, "Content-Encoding: gzip");
    assertThat(call.client.head().status()).isEqualTo(200);
    call.origin.write(Arrays.copyOf(packed, packed.length - 4)).end();

    assertThatThrownBy(call.client::rest).isInstanceOf(Exchange.CutShort.class);
    assertThat(postern.audit().request(call.path).path("complete").asBoolean(true)).isFalse();
  }

  @Test
  void bombLargerThanTheProxysMemoryStreams() {
    byte[] member = pack("gzip", "0".repeat(1 << 20), 1);
    ByteArrayOutputStream bomb = new ByteArrayOutputStream();
    IntStream.range(0, 48).forEach(i -> bomb.writeBytes(member));
    Call call = call("Accept-Encoding: gzip");
    inBackground(
        () -> call.origin.respond(200, "Content-Encoding: gzip").write(bomb.toByteArray()).end());

    call.client.head();
    assertThat(sandbox.get(origin(), "/sibling").body()).isEqualTo("ok");
    long count = 0;
    for (byte[] piece = call.client.read(); piece != null; piece = call.client.read()) {
      count += piece.length;
    }
    assertThat(count).isEqualTo(48 << 20);
  }

  private Origin origin() {
    return server == HTTP_1 ? one : two;
  }

  private Call call(String... headers) {
    String path = "/" + UUID.randomUUID();
    var held = origin().holds(path);
    return new Call(path, sandbox.tunnel(origin(), client).send("GET", path, headers), held.join());
  }

  private List<String> offered(String... headers) {
    sandbox.tunnel(origin(), client).get("/offer", headers);
    return List.of(
        String.join(",", origin().lastRequest().all("Accept-Encoding")).split(", *", -1));
  }

  private static byte[] pack(String coding, String text, int times) {
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    unchecked(
        () -> {
          try (OutputStream out =
              coding.equals("gzip")
                  ? new GZIPOutputStream(packed)
                  : new DeflaterOutputStream(packed)) {
            out.write(text.repeat(times).getBytes(UTF_8));
          }
        });
    return packed.toByteArray();
  }
}
