package dev.postern.blackbox;

import static dev.postern.kit.Canary.mask;
import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Protocol;
import dev.postern.kit.Reply;
import dev.postern.kit.Steps;
import dev.postern.kit.Tunnel;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;

/** Ranges and compressed files, from a host that has a credential. */
@ParameterizedClass(name = "{0} client, {1} origin")
@CsvSource({"HTTP_1, HTTP_1", "HTTP_1, HTTP_2", "HTTP_2, HTTP_1", "HTTP_2, HTTP_2"})
record RangeTest(Protocol client, Protocol server) {
  @RegisterExtension static final Lab lab = new Lab();

  static final String TOKEN = "tok_4fJ8qLw2Zr7NcV1xBd9HsKe3YuAm6PgT0oWi";
  static final String PAGE = "<".repeat(1000) + TOKEN + ">".repeat(1000);
  static final String MASKED = PAGE.replace(TOKEN, mask(TOKEN));
  static final String TEXT =
      new Random(1).ints(150_000).mapToObj(Integer::toString).collect(joining("\n"));
  static final byte[] ARCHIVE = gzip(TEXT);
  static final Pattern RANGE = Pattern.compile("bytes=(\\d*)-(\\d*)");

  static final Origin one = withFiles(lab.origin("one.test", HTTP_1));
  static final Origin two = withFiles(lab.origin("two.test", HTTP_2));
  static final Postern postern =
      lab.postern(
              """
              allow: [{%s, credential: key}, {%s, credential: key}]
              credentials: {key: {fromEnv: KEY}}
              """,
              one.rule(), two.rule())
          .env("KEY", TOKEN)
          .start();

  @Test
  void secretIsMaskedHoweverRangesCutIt() {
    Tunnel tunnel = tunnel();
    for (int size : List.of(3, 25)) {
      StringBuilder joined = new StringBuilder();
      for (int at = 990; at < 1065; at += size) {
        Reply part = tunnel.get("/page", "Range: bytes=" + at + "-" + (at + size - 1));
        assertThat(part.status()).isEqualTo(206);
        assertThat(part.header("Content-Range"))
            .isEqualTo("bytes " + at + "-" + (at + size - 1) + "/2040");
        joined.append(part.body());
      }
      assertThat(joined.toString()).isEqualTo(MASKED.substring(990, 1065));
    }
  }

  @Test
  void eachKindOfRangeGivesItsBytes() {
    Tunnel tunnel = tunnel();

    assertThat(tunnel.get("/page", "Range: bytes=0-1004").body())
        .isEqualTo(MASKED.substring(0, 1005));
    assertThat(tunnel.get("/page", "Range: bytes=1035-").body()).isEqualTo(MASKED.substring(1035));
    assertThat(tunnel.get("/page", "Range: bytes=-1005").body()).isEqualTo(MASKED.substring(1035));
    assertThat(tunnel.get("/page", "Range: bytes=2039-9999").body()).isEqualTo(">");
    assertThat(tunnel.get("/page", "x-ms-range: bytes=1000-1003").body()).isEqualTo("****");
  }

  @Test
  void checksumOfOtherBytesThanTheClientGetsIsDropped() {
    String sum = "x-amz-checksum-crc32";
    origin().on("/summed", file(PAGE.getBytes(UTF_8), sum + ": AAAAAA=="));
    origin().on("/packed", file(gzip(PAGE), "Content-Encoding: gzip", sum + ": AAAAAA=="));

    assertThat(tunnel().get("/summed").header(sum)).isEqualTo("AAAAAA==");
    assertThat(tunnel().get("/summed", "Range: bytes=1-2").header(sum)).isNull();
    assertThat(tunnel().get("/packed", "Accept-Encoding: gzip").header(sum)).isNull();
  }

  @Test
  void rangePastTheEndIsNotSatisfiable() {
    for (String path : List.of("/page", "/app.tar.gz")) {
      int size = path.equals("/page") ? PAGE.length() : ARCHIVE.length;

      Reply reply = tunnel().get(path, "Range: bytes=" + size + "-");

      assertThat(reply.outcome()).isEqualTo("416");
      assertThat(reply.header("Content-Range")).isEqualTo("bytes */" + size);
      assertThat(reply.body()).isEmpty();
    }
  }

  @Test
  void severalRangesGetTheWholeFile() {
    Reply reply = tunnel().get("/page", "Range: bytes=1000-1004,1005-1009");

    assertThat(reply.outcome()).isEqualTo("200");
    assertThat(reply.body()).isEqualTo(MASKED);
  }

  @Test
  void cutThatWasNotWidenedIsRefused() {
    origin()
        .on(
            "/part",
            (request, exchange) ->
                exchange
                    .respond(206, "Content-Range: bytes 1000-1004/2040", "Content-Length: 5")
                    .write(PAGE.substring(1000, 1005))
                    .end());

    assertThat(tunnel().get("/part?range=1000-1004").outcome()).isEqualTo("502 upstream_protocol");
    assertThat(tunnel().get("/part", "Range: bytes=1000-1004").outcome())
        .isEqualTo("502 upstream_protocol");
  }

  @Test
  void widenedRangeIsTrimmedEvenIfTheOriginNamesNoUnit() {
    origin()
        .on(
            "/unitless",
            (request, o) ->
                o.respond(206, "Content-Range: 744-1256/2040")
                    .write(PAGE.substring(744, 1257))
                    .end());

    assertThat(tunnel().get("/unitless", "Range: bytes=1000-1000").body()).isEqualTo("*");
  }

  @Test
  void rangeOfRowsPassesAsItCame() {
    origin()
        .on("/rows", (request, o) -> o.respond(206, "Content-Range: 0-1/50").write("[1,2]").end());

    assertThat(tunnel().get("/rows", "Range: 0-1").body()).isEqualTo("[1,2]");
    assertThat(origin().lastRequest().header("Range")).isEqualTo("0-1");
  }

  @Test
  void clientThatAskedForNoCodingGetsTheOriginsBytes() {
    Exchange download = tunnel().send("GET", "/app.tar.gz");

    assertThat(download.head().header("Content-Length")).isEqualTo("" + ARCHIVE.length);
    assertThat(download.rest()).isEqualTo(ARCHIVE);
  }

  @Test
  void rangeOfACompressedFileGivesItsBytes() {
    for (int first : List.of(0, 100, 300_000)) {
      Exchange part =
          tunnel().send("GET", "/app.tar.gz", "Range: bytes=" + first + "-" + (first + 49));

      assertThat(part.head().status()).isEqualTo(206);
      assertThat(part.rest()).isEqualTo(Arrays.copyOfRange(ARCHIVE, first, first + 50));
    }
  }

  @Test
  void secretInACompressedFileEndsTheResponse() {
    Exchange late = tunnel().send("GET", "/late.gz");
    late.head();

    assertThatThrownBy(late::rest).isInstanceOf(Exchange.CutShort.class);
    assertThat(tunnel().get("/page.gz").outcome()).isEqualTo("502 secret_in_response");
    assertThat(tunnel().get("/page.gz", "Range: bytes=20-40").outcome())
        .isEqualTo("502 secret_in_response");
  }

  @Test
  void wgetResumesACompressedFileThatWasCut() throws IOException {
    Origin.Script whole = file(ARCHIVE, "Content-Encoding: gzip");
    origin()
        .on(
            "/cut.tar.gz",
            (request, exchange) -> {
              origin().on("/cut.tar.gz", whole);
              exchange.respond(200, "Content-Encoding: gzip", "Content-Length: " + ARCHIVE.length);
              exchange.write(Arrays.copyOf(ARCHIVE, ARCHIVE.length * 6 / 10)).abort();
            });
    Path saved = lab.folder().resolve("cut.tar.gz");

    lab.command("wget", "-q", "--waitretry=0", "--tries=3", "-O", saved)
        .with("--ca-certificate", postern.sandbox().caFile(), origin().url("/cut.tar.gz"))
        .env("https_proxy", "http://127.0.0.1:" + postern.port())
        .output();

    assertThat(Files.readAllBytes(saved)).isEqualTo(ARCHIVE);
  }

  private Origin origin() {
    return server == HTTP_1 ? one : two;
  }

  private Tunnel tunnel() {
    return postern.sandbox().tunnel(origin(), client);
  }

  private static Origin withFiles(Origin origin) {
    origin.on("/page", file(PAGE.getBytes(UTF_8)));
    origin.on("/page.gz", file(gzip(PAGE), "Content-Encoding: gzip"));
    origin.on("/late.gz", file(gzip(TEXT + TOKEN), "Content-Encoding: gzip"));
    origin.on("/app.tar.gz", file(ARCHIVE, "Content-Encoding: gzip"));
    return origin;
  }

  /** Serves one range of the file, as a static server does. */
  private static Origin.Script file(byte[] content, String... headers) {
    return (request, exchange) -> {
      Matcher range =
          RANGE.matcher(request.headers().get("x-ms-range", request.headers().get("Range", "")));
      int first = 0;
      int last = content.length - 1;
      boolean partial = range.lookingAt();
      if (partial && range.group(1).isEmpty()) {
        first = Math.max(0, content.length - Integer.parseInt(range.group(2)));
      } else if (partial) {
        first = Integer.parseInt(range.group(1));
        last = range.group(2).isEmpty() ? last : Math.min(last, Integer.parseInt(range.group(2)));
      }
      if (first > last) {
        exchange
            .respond(416, "Content-Range: bytes */" + content.length, "Content-Length: 0")
            .end();
        return;
      }
      List<String> fields = new ArrayList<>(List.of(headers));
      fields.add("Content-Length: " + (last - first + 1));
      if (partial) {
        fields.add("Content-Range: bytes " + first + "-" + last + "/" + content.length);
      }
      exchange.respond(partial ? 206 : 200, fields.toArray(String[]::new));
      exchange.write(Arrays.copyOfRange(content, first, last + 1)).end();
    };
  }

  private static byte[] gzip(String text) {
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    Steps.unchecked(
        () -> {
          try (OutputStream out = new GZIPOutputStream(packed)) {
            out.write(text.getBytes(UTF_8));
          }
        });
    return packed.toByteArray();
  }
}
