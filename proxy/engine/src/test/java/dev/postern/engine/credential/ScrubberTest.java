package dev.postern.engine.credential;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.refusal.Refused;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.Base64;
import java.util.List;
import java.util.zip.CRC32;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ScrubberTest {
  private static final String SECRET = "tok_0123456789abcdefXYZ";
  private static final String MASK = "*".repeat(SECRET.length());

  @Test
  void valueThatExtendsThePreviousOneIsMaskedWhole() {
    HttpHeaders fields = Scrubbers.fields("Echo", "a token-12 b token-1");

    new Scrubbers("token-1", "token-12").ofOrdinaryRequest().mask(fields);

    assertThat(fields.get("Echo")).isEqualTo("a ******** b *******");
  }

  @Test
  void contentLengthIsSparedOnlyWhileItIsANumber() {
    HttpHeaders fields = Scrubbers.fields("content-length", "12345", "content-length", SECRET);

    new Scrubbers(SECRET, "1234").ofOrdinaryRequest().mask(fields);

    assertThat(fields.getAll("content-length")).containsExactly("12345", MASK);
  }

  @Test
  void otherTokensOfTheSameIssuerAreLeftAlone() throws Exception {
    String claims =
        "eyJhbGciOiJSUzI1NiIsImtpZCI6IjEifQ." + "eyJpc3MiOiJodHRwczovL2EudGVzdCJ9".repeat(20);
    String ours = claims + ".Qm7xK2pLw9ZrT4vB8nYc3HdF6sJa1GeU5oRi0XyM";
    String theirs = claims + ".Zp4Lq8WnE2rT6yU1iO5aS9dF3gH7jK0xCvB2nM4k";

    assertThat(new Echoes(ours, 200).inPieces(theirs + " " + ours, 50))
        .isEqualTo(theirs + " " + "*".repeat(ours.length()));
  }

  @Test
  void valueStoredWithItsSchemeIsMaskedWithoutIt() throws Exception {
    String basic =
        "Basic " + Base64.getEncoder().encodeToString(("me:" + SECRET).getBytes(US_ASCII));

    for (String stored : List.of("Bearer " + SECRET, "token " + SECRET, basic)) {
      assertThat(new Echoes(stored, 200).split("your key is " + SECRET + "; " + stored, 20))
          .isEqualTo("your key is " + MASK + "; " + "*".repeat(stored.length()));
    }
  }

  @Test
  void keyInAStoredLoginIsMaskedInEitherHalfAndTheOtherHalfIsNot() throws Exception {
    for (String pair : List.of(SECRET + ":api_token", SECRET + ":", "api_token:" + SECRET)) {
      String login = Base64.getEncoder().encodeToString(pair.getBytes(US_ASCII));
      for (String stored : List.of(login, "Basic " + login)) {
        assertThat(new Echoes(stored, 200).split("api_token " + SECRET, 3))
            .isEqualTo("api_token " + MASK);
        assertThat(new Echoes(stored, 200).split(login.substring(2), 3)).contains("*".repeat(24));
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "POSTGRES_9fK2mQ7xLp4Zr8Nc, image: postgres:16 POSTGRES_DB",
    "https://chat.example/services/T04Xq9Lm2Zr7NcV1xBd9HsKe3, https://chat.example/services/other",
    "robot@corp.example:Xq9Lm2Zr7NcV1xBd9HsKe3Yu, mail robot@corp.example: hello"
  })
  void ordinaryPartOfASecretIsLeftAlone(String secret, String text) throws Exception {
    assertThat(new Echoes(secret, 200).split(text + " " + secret, 3))
        .isEqualTo(text + " " + "*".repeat(secret.length()));
  }

  @Test
  void randomPasswordHasNoPublicPrefix() throws Exception {
    String password = "Xk3mQ9vLp2Zr8NcT5w@Hs7Ke4YuAm6PgB1d:Wq8Zx3Vb7Tn2";

    assertThat(new Echoes(password, 200).split(password.substring(0, 42), 3)).matches("\\*+");
  }

  @ParameterizedTest
  @ValueSource(strings = {"POSTGRES", "Changeme123", "1234567890", "administrator", "s3cr3t"})
  void wordOrNumberIsTooShortToMaskInABodyOrALink(String secret) {
    assertThatThrownBy(() -> new Echoes(secret, 200).inPieces(secret, 3))
        .hasMessageContaining("too short");
    assertThatThrownBy(() -> new Echoes(secret, 302, "Location", "/v2/" + secret + "/blobs"))
        .hasMessageContaining("too short");
  }

  @Test
  void shortSecretIsForgottenOnceALongOneReplacesIt() throws Exception {
    Scrubbers host = new Scrubbers("postgres");
    host.ofOrdinaryRequest();

    assertThat(new Echoes(host.rotatedTo(SECRET), 200).split("postgres " + SECRET, 3))
        .isEqualTo("postgres " + MASK);
  }

  @Test
  void lineThatOnlyLooksWrappedIsNotHeldBack() throws Exception {
    for (String line : List.of("sha256:" + "0a".repeat(32) + "\n", "-".repeat(72) + "\n")) {
      assertThat(new Echoes(SECRET, 200).feed(line)).isEqualTo(line);
    }
  }

  @Test
  void contentRangeThatIsNoCutOfTheBodyPasses() throws Exception {
    for (String range : List.of("blog_posts 0-1/50", "50", "bytes 0-1023/4096")) {
      Echoes echoes = new Echoes(SECRET, 200, "Content-Range", range, "Content-Length", "2");
      assertThat(echoes.split("{}", 1)).isEqualTo("{}");
    }
  }

  @Test
  void paddedGzipPassesUndecoded() throws Exception {
    String padded = Echoes.compress("some text", "gzip") + "\0".repeat(100);

    assertThat(Echoes.undecoded(new Scrubbers(SECRET)).inPieces(padded, 7)).isEqualTo(padded);
  }

  @Test
  void shortSecretEndsABodyAndIsNeverMaskedInIt() throws Exception {
    for (String form : List.of("postgres", "%70ostgres", "cG9zdGdyZXM=", "706f737467726573")) {
      String body = "a: 1\nimage: " + form + ":16\n";
      for (int size = 1; size <= body.length(); size++) {
        Echoes echoes = new Echoes("postgres", 200);
        int piece = size;
        assertThatThrownBy(() -> echoes.inPieces(body, piece)).hasMessageContaining("too short");
        assertThat(echoes.received()).isIn("", "a: 1\n");
      }
    }
    assertThat(new Echoes("postgres", 200).split("Postgres, postgre", 3))
        .isEqualTo("Postgres, postgre");
  }

  @Test
  void secretInAGzipHeaderEndsBytesThatPassUndecoded() throws Exception {
    String packed = Echoes.compress("some text", "gzip");
    String named = "\u001f\u008b\b\b\0\0\0\0\0\0" + SECRET + "\0" + packed.substring(10);
    Echoes echoes = Echoes.undecoded(new Scrubbers(SECRET));

    assertThatThrownBy(() -> echoes.inPieces(named, 1)).isInstanceOf(Refused.class);
    assertThat(echoes.received()).isEmpty();
  }

  @Test
  void secretIsFoundAtEveryAlignmentInALargeBinaryBody() throws Exception {
    StringBuilder body = new StringBuilder();
    for (int gap = 1; gap < 600; gap++) {
      body.append("\u0080".repeat(gap)).append(SECRET);
    }

    assertThat(new Echoes(SECRET, 200).split(body.toString(), 7))
        .isEqualTo(body.toString().replace(SECRET, MASK));
  }

  @Test
  void secretWithNoLetterOrDigitIsMasked() throws Exception {
    assertThat(new Echoes("!%#$".repeat(4), 200).split("a " + "!%#$%21%25%23%24".repeat(2), 2))
        .isEqualTo("a " + "*".repeat(32));
  }

  @Test
  void webSocketKeepsItsFramesWhileASecretSpansThem() throws Exception {
    String frames =
        frame(0x01, "a " + SECRET.substring(0, 9))
            + frame(0x89, SECRET)
            + frame(0x00, "")
            + frame(0x80, SECRET.substring(9) + " b");
    String masked =
        frame(0x01, "a " + MASK.substring(0, 9))
            + frame(0x89, MASK)
            + frame(0x00, "")
            + frame(0x80, MASK.substring(9) + " b");

    for (int at = 0; at <= frames.length(); at++) {
      Echoes echoes = new Echoes(SECRET, 101);
      echoes.feed(frames.substring(0, at));
      assertThat(echoes.feed(frames.substring(at))).isEqualTo(masked);
    }
  }

  @Test
  void webSocketThatCannotBeReadIsRefused() {
    String flood = frame(0x01, "a") + frame(0x00, "").repeat(5000);
    for (String frames : List.of(frame(0xc1, "compressed"), "\u0081\u0081maskx", flood)) {
      assertThatThrownBy(() -> new Echoes(SECRET, 101).feed(frames)).isInstanceOf(Refused.class);
    }
  }

  @Test
  void grpcMessageIsReleasedAtItsEnd() throws Exception {
    String messages = "\0\0\0\0\0" + "\0\0\0\0" + (char) SECRET.length() + SECRET;

    for (int at = 0; at <= messages.length(); at++) {
      Echoes echoes = new Echoes(SECRET, 200, "Content-Type", "application/grpc+proto");
      echoes.feed(messages.substring(0, at));
      assertThat(echoes.feed(messages.substring(at))).isEqualTo(messages.replace(SECRET, MASK));
    }
    assertThatThrownBy(
            () -> new Echoes(SECRET, 200, "Content-Type", "application/grpc").feed("\1\0\0\0\1x"))
        .isInstanceOf(Refused.class);
  }

  @Test
  void gzipMayHaveOptionalFieldsAndSeveralMembers() throws Exception {
    String first = Echoes.compress(SECRET.substring(0, 5), "gzip");
    String header = "\u001f\u008b\b\u001e\0\0\0\0\0\0" + "\2\0ab" + "name\0note\0";
    CRC32 crc = new CRC32();
    crc.update(header.getBytes(ISO_8859_1));
    String named =
        header
            + (char) (crc.getValue() & 0xff)
            + (char) ((crc.getValue() >> 8) & 0xff)
            + first.substring(10);
    String sent = named + Echoes.compress(SECRET.substring(5), "gzip");

    for (int at = 0; at <= sent.length(); at++) {
      assertThat(new Echoes(SECRET, 200, "Content-Encoding", "GZIP").split(sent, at))
          .isEqualTo(MASK);
    }
  }

  @Test
  void membersAndPaddingSurviveAnySizeOfPiece() throws Exception {
    String text = "a".repeat(100_000);
    String sent =
        Echoes.compress("", "gzip")
            + Echoes.compress(text, "gzip")
            + Echoes.compress("b", "gzip")
            + "\0".repeat(20);

    for (int size = 1; size <= sent.length(); size++) {
      assertThat(new Echoes(SECRET, 200, "Content-Encoding", "gzip").inPieces(sent, size))
          .isEqualTo(text + "b");
    }
    assertThat(Echoes.undecoded(new Scrubbers(SECRET)).inPieces(sent, 13)).isEqualTo(sent);
  }

  @Test
  void deflateMayHaveASmallWindowButNothingAfterItsEnd() throws Exception {
    String sent = "\u0018\u0019" + Echoes.compress("some text", "deflate").substring(2);

    assertThat(new Echoes(SECRET, 200, "Content-Encoding", "deflate").inPieces(sent, 1))
        .isEqualTo("some text");
    assertThatThrownBy(
            () -> new Echoes(SECRET, 200, "Content-Encoding", "deflate").feed(sent + "x"))
        .isInstanceOf(Refused.class);
  }

  @Test
  void compressedBodyThatIsCutOrDamagedNeverEndsCleanly() throws Exception {
    String sent = Echoes.compress("some text", "gzip");

    for (int length = 1; length < sent.length(); length++) {
      String cut = sent.substring(0, length);
      assertThatThrownBy(() -> new Echoes(SECRET, 200, "Content-Encoding", "gzip").split(cut, 0))
          .isInstanceOf(Refused.class);
    }
    String damaged = sent.substring(0, sent.length() - 8) + "\0\0\0\0\t\0\0\0";
    assertThatThrownBy(() -> new Echoes(SECRET, 200, "Content-Encoding", "gzip").feed(damaged))
        .isInstanceOf(Refused.class);
  }

  @Test
  void codingThatCannotBeReadIsRefused() {
    for (String coding : List.of("compress", "dcb", "gzip, gzip")) {
      assertThatThrownBy(() -> new Echoes(SECRET, 200, "Content-Encoding", coding))
          .isInstanceOf(Refused.class);
    }
  }

  private static String frame(int first, String payload) {
    return "" + (char) first + (char) payload.length() + payload;
  }
}
