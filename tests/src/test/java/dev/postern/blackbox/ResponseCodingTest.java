package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.aayushatharva.brotli4j.Brotli4jLoader;
import com.aayushatharva.brotli4j.decoder.BrotliInputStream;
import com.aayushatharva.brotli4j.encoder.BrotliOutputStream;
import com.aayushatharva.brotli4j.encoder.Encoder;
import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdInputStream;
import com.github.luben.zstd.ZstdOutputStream;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** An origin of a masked host that sends Brotli or zstd, whatever it was offered. */
@ParameterizedClass
@ValueSource(strings = {"br", "zstd"})
record ResponseCodingTest(String coding) {
  @RegisterExtension static final Lab lab = new Lab();
  static final String SECRET = "Zq7-coded-9f3Kx81Lm4Pw0Rt";
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final Postern postern =
      lab.postern("allow: [{%s, credential: key}]\ncredentials: {key: {fromEnv: KEY}}", api.rule())
          .env("KEY", SECRET)
          .start();

  @Test
  void theBodyIsDecodedAndMaskedHoweverItIsSplit() throws IOException {
    for (int seed = 0; seed < 20; seed++) {
      Random random = new Random(seed);
      String before = text(random);
      String after = text(random);
      byte[] body = encode(random, before + SECRET + after);

      Exchange call = serve(random, body, "Accept-Encoding: " + coding);

      assertThat(call.head().headerNames()).doesNotContain("content-encoding");
      assertThat(call.text()).as("seed %d", seed).isEqualTo(before + "*".repeat(25) + after);
    }
  }

  @Test
  void aClientThatAskedForNoCodingGetsTheOriginsBytesButNeverTheSecret() throws IOException {
    for (int seed = 0; seed < 20; seed++) {
      Random random = new Random(seed);
      byte[] clean = encode(random, text(random));
      Exchange whole = serve(random, clean);
      assertThat(whole.head().header("Content-Encoding")).isEqualTo(coding);
      assertThat(whole.rest()).as("seed %d", seed).isEqualTo(clean);

      Exchange cut = serve(random, encode(random, text(random) + SECRET + text(random)));
      ByteArrayOutputStream got = new ByteArrayOutputStream();
      assertThatThrownBy(
              () -> {
                cut.head();
                for (byte[] piece = cut.read(); piece != null; piece = cut.read()) {
                  got.writeBytes(piece);
                }
              })
          .isInstanceOf(Exchange.CutShort.class);
      assertThat(decodeWhatCan(got.toByteArray())).as("seed %d", seed).doesNotContain("Zq7-coded");
    }
  }

  @Test
  void aBodyThatIsCutShortOrFollowedByOtherBytesDoesNotEndCleanly() throws IOException {
    Random random = new Random(1);
    byte[] body = encode(random, "some text ".repeat(100));
    byte[] longer = Arrays.copyOf(body, body.length + 20);

    for (byte[] damaged : List.of(Arrays.copyOf(body, body.length - 1), longer)) {
      assertThatThrownBy(serve(random, damaged, "Accept-Encoding: " + coding)::reply)
          .isInstanceOf(Exchange.CutShort.class);
    }
  }

  @Test
  void anEventArrivesBeforeTheNextIsSent() throws IOException {
    String path = "/" + UUID.randomUUID();
    var held = api.holds(path);
    Exchange call =
        postern.sandbox().tunnel(api, HTTP_1).send("GET", path, "Accept-Encoding: " + coding);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream events = encoder(bytes)) {
      events.write("data: one\n\n".getBytes(ISO_8859_1));
      events.flush();
      held.join().respond(200, "Content-Encoding: " + coding).write(bytes.toByteArray());

      call.head();
      assertThat(call.readThrough("\n\n")).isEqualTo("data: one\n\n");
    }
    call.abort();
  }

  /** Far more text than the proxy has memory. */
  @Test
  void aHugeBodyStreams() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream out = encoder(bytes)) {
      for (int megabyte = 0; megabyte < 200; megabyte++) {
        if (coding.equals("zstd")) {
          // A frame of its own, which declares no window.
          bytes.writeBytes(Zstd.compress(new byte[1 << 20]));
        } else {
          out.write(new byte[1 << 20]);
        }
      }
    }
    Exchange call = serve(new Random(1), bytes.toByteArray(), "Accept-Encoding: " + coding);

    call.head();
    long length = 0;
    for (byte[] piece = call.read(); piece != null; piece = call.read()) {
      length += piece.length;
    }
    assertThat(length).isEqualTo(200 << 20);
  }

  private Exchange serve(Random random, byte[] body, String... headers) {
    String path = "/" + UUID.randomUUID();
    Random splits = new Random(random.nextLong());
    api.on(
        path,
        (request, exchange) -> {
          exchange.respond(200, "Content-Encoding: " + coding);
          for (int at = 0; at < body.length; ) {
            int end = Math.min(body.length, at + 1 + splits.nextInt(1 << splits.nextInt(15)));
            exchange.write(Arrays.copyOfRange(body, at, end));
            at = end;
          }
          exchange.end();
        });
    return postern.sandbox().tunnel(api, HTTP_1).send("GET", path, headers);
  }

  private static String text(Random random) {
    StringBuilder text = new StringBuilder(" ");
    random
        .ints(random.nextInt(1 << random.nextInt(17)), 0, 9999)
        .forEach(n -> text.append(n + " "));
    return text.toString();
  }

  private byte[] encode(Random random, String text) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream out = encoder(bytes)) {
      for (int at = 0; at < text.length(); ) {
        int end = Math.min(text.length(), at + 1 + random.nextInt(1 << random.nextInt(19)));
        out.write(text.substring(at, end).getBytes(ISO_8859_1));
        out.flush();
        at = end;
      }
    }
    return bytes.toByteArray();
  }

  private OutputStream encoder(OutputStream bytes) throws IOException {
    Brotli4jLoader.ensureAvailability();
    return coding.equals("br")
        ? new BrotliOutputStream(bytes, new Encoder.Parameters().setQuality(4))
        : new ZstdOutputStream(bytes);
  }

  private String decodeWhatCan(byte[] start) {
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    InputStream bytes = new ByteArrayInputStream(start);
    try (InputStream in = coding.equals("br") ? eagerBrotli(bytes) : new ZstdInputStream(bytes)) {
      for (int next = in.read(); next >= 0; next = in.read()) {
        text.write(next);
      }
    } catch (IOException truncated) {
      // The text so far is what an agent would have.
    }
    return text.toString(ISO_8859_1);
  }

  private static InputStream eagerBrotli(InputStream bytes) throws IOException {
    BrotliInputStream in = new BrotliInputStream(bytes);
    in.enableEagerOutput();
    return in;
  }
}
