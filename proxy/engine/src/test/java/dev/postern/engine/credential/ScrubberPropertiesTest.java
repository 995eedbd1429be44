package dev.postern.engine.credential;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.postern.core.net.QueryString;
import dev.postern.core.refusal.Refused;
import java.net.URLEncoder;
import java.nio.charset.Charset;
import java.util.Base64;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.Set;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.constraints.Size;

class ScrubberPropertiesTest {
  private static final List<String> CODINGS = List.of("identity", "gzip", "deflate", "raw");
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

  @Provide
  Arbitrary<String> secrets() {
    return Arbitraries.oneOf(tokens(), drawn("abXY09-_./+=%\"\\&<é€", 16, 30));
  }

  @Provide
  Arbitrary<String> tokens() {
    return Combinators.combine(
            Arbitraries.of("", "sk-", "sk-ant-api03-"),
            Arbitraries.oneOf(
                drawn(LETTERS + "0123456789-_", 32, 60), drawn("0123456789abcdef", 32, 40)))
        .as((prefix, rest) -> prefix + rest);
  }

  @Property(tries = 6, seed = "3", shrinking = ShrinkingMode.OFF)
  void everyFormIsMaskedWhereverItIsSplit(@ForAll("secrets") String secret) throws Exception {
    Scrubbers host = new Scrubbers(secret);
    for (String form : forms(secret)) {
      String before = "\0\u00ff line\n" + " ".repeat(form.length() % 23) + "[";
      String masked = before + mask(form) + "] and more";
      // The masker sees only decoded text, so one form is enough for the codings.
      for (String coding : form.equals(latin(secret)) ? CODINGS : List.of("identity")) {
        String sent = Echoes.compress(before + form + "] and more", coding);
        for (int at = 0; at <= sent.length(); at++) {
          Echoes echoes = echoes(host, coding);
          assertThat(echoes.split(sent, at)).as(form).isEqualTo(masked);
          assertThat(echoes.count).isOne();
        }
      }
    }
  }

  @Property(tries = 2, seed = "6", shrinking = ShrinkingMode.OFF)
  void everyFormIsMaskedInEveryRangeThatCutsIt(@ForAll("secrets") String secret) throws Exception {
    Scrubbers host = new Scrubbers(secret);
    String filler = "~".repeat(300);
    for (String form : forms(secret)) {
      String file = filler + form + filler;
      String masked = filler + mask(form) + filler;
      for (int cut = filler.length() - 1; cut <= filler.length() + form.length(); cut++) {
        assertThat(Echoes.range(host, file, "0-" + cut)).isEqualTo(masked.substring(0, cut + 1));
        assertThat(Echoes.range(host, file, cut + "-")).isEqualTo(masked.substring(cut));
        assertThat(Echoes.range(host, file, "-" + (file.length() - cut)))
            .isEqualTo(masked.substring(cut));
        assertThat(Echoes.range(host, file, cut + "-" + (cut + cut % 7)))
            .isEqualTo(masked.substring(cut, cut + cut % 7 + 1));
      }
    }
  }

  @Property(tries = 2, seed = "7", shrinking = ShrinkingMode.OFF)
  void base64IsMaskedAtEveryAlignmentAndAcrossLines(@ForAll("tokens") String secret)
      throws Exception {
    Scrubbers host = new Scrubbers(secret);
    for (int offset = 0; offset < 60; offset++) {
      byte[] text = ("~".repeat(offset) + secret + "~".repeat(70)).getBytes(UTF_8);
      String wrapped =
          Base64.getMimeEncoder(60 + offset % 5 * 4, new byte[] {'\n'}).encodeToString(text);
      for (String sent :
          List.of(
              Base64.getEncoder().encodeToString(text),
              Base64.getUrlEncoder().encodeToString(text),
              Base64.getMimeEncoder().encodeToString(text),
              wrapped,
              "{\"content\":\"" + wrapped.replace("\n", "\\n") + "\"}")) {
        for (int at = offset % 3; at <= sent.length(); at += 3) {
          String got = echoes(host, "identity").split(sent, at);
          String plain =
              got.replaceAll("\\{\"content\":\"|\"}|\\\\n|[\r\n]", "")
                  .replace('-', '+')
                  .replace('_', '/');
          // An escaped line break inside the mask has become two stars.
          int kept =
              Base64.getEncoder().encodeToString(text).length() - plain.replace("*", "").length();
          assertThat(kept).as(got).isGreaterThanOrEqualTo(secret.length() * 4 / 3);
          assertThat(plain)
              .as(got)
              .matches("[^*]*\\*+[^*]*")
              .endsWith(plain(text).substring(plain(text).length() - 80));
        }
      }
    }
  }

  @Property(tries = 20, seed = "8", shrinking = ShrinkingMode.OFF)
  void everyPieceOfTwentyFourCharactersIsMaskedWhole(@ForAll("tokens") String secret)
      throws Exception {
    Scrubbers host = new Scrubbers(secret);
    int prefix = secret.startsWith("sk-ant") ? 13 : secret.startsWith("sk-") ? 3 : 0;
    for (int start = prefix; start + 24 <= secret.length(); start++) {
      for (int end = start + 24; end <= secret.length(); end++) {
        String piece = secret.substring(start, end);
        assertThat(echoes(host, "identity").split("\"" + piece + "\"", start % 20))
            .isEqualTo("\"" + mask(piece) + "\"");
      }
    }
  }

  /** Otherwise an agent that knows the start of a token could guess the rest from the masks. */
  @Property(tries = 20, seed = "9", shrinking = ShrinkingMode.OFF)
  void maskDoesNotConfirmAGuessAtTheNextCharacter(@ForAll("tokens") String secret)
      throws Exception {
    Scrubbers host = new Scrubbers(secret);
    int confirmed = 0;
    for (int known = 0; known < secret.length(); known++) {
      String start = secret.substring(0, known);
      char next = secret.charAt(known);
      String right = echoes(host, "identity").split(start + next, 0);
      String wrong = echoes(host, "identity").split(start + (next == '7' ? '8' : '7'), 0);
      confirmed += right.replaceAll("[^*]", ".").equals(wrong.replaceAll("[^*]", ".")) ? 0 : 1;
    }

    // Only a block's last character, once all its others are known.
    assertThat(confirmed).isBetween(1, secret.length() / SecretBlocks.MIN_BYTES);
  }

  @Property(tries = 10, seed = "4", shrinking = ShrinkingMode.OFF)
  void bodyWithoutTheSecretKeepsItsContent(
      @ForAll("secrets") String secret, @ForAll @Size(max = 100) byte[] noise) throws Exception {
    Scrubbers host = new Scrubbers(secret);
    String nearly = latin(secret).replaceAll("(?s)(.{7}).", "$1!");
    String text = new String(noise, ISO_8859_1) + "\1sk-ant-api03-XXXXXXXXXXXX %41&lt;" + nearly;
    for (String coding : CODINGS) {
      String sent = Echoes.compress(text, coding);
      for (int at = 0; at <= sent.length(); at++) {
        assertThat(echoes(host, coding).split(sent, at)).isEqualTo(text);
      }
    }
  }

  @Property(tries = 3, seed = "10", shrinking = ShrinkingMode.OFF)
  void compressedBytesThatWereNotAskedForPassUntilASecret(@ForAll("tokens") String secret)
      throws Exception {
    Scrubbers host = new Scrubbers(secret);
    Random random = new Random(secret.hashCode());
    String text =
        random.ints(9_000).mapToObj(i -> i + (i % 5 == 0 ? "\n" : " ")).collect(joining());
    String clean = Echoes.compress(text, "gzip");
    int at = random.nextInt(text.length());
    String tainted = Echoes.compress(text.substring(0, at) + secret + text.substring(at), "gzip");

    for (int piece : List.of(61, 1000, clean.length())) {
      assertThat(Echoes.undecoded(host).inPieces(clean, piece)).isEqualTo(clean);
      Echoes echoes = Echoes.undecoded(host);
      assertThatThrownBy(() -> echoes.inPieces(tainted, piece)).isInstanceOf(Refused.class);
      assertThat(tainted).startsWith(echoes.received());
      assertThat(Echoes.inflateStart(echoes.received()).length()).isLessThanOrEqualTo(at);
    }
  }

  @Property(tries = 10, seed = "5", shrinking = ShrinkingMode.OFF)
  void whatIsHeldBackDoesNotDependOnWhetherItLooksLikeTheSecret(@ForAll("secrets") String secret)
      throws Exception {
    Scrubbers host = new Scrubbers(secret);
    String guess = ("data: " + latin(secret)).repeat(20) + "!\n" + latin(secret);
    Echoes right = echoes(host, "identity");
    Echoes wrong = echoes(host, "identity");
    for (int i = 0; i < guess.length(); i++) {
      char c = guess.charAt(i);
      assertThat(right.feed(String.valueOf(c))).hasSameSizeAs(wrong.feed(c == '\n' ? "\n" : "~"));
    }
    assertThat(right.end()).hasSameSizeAs(guess).doesNotContain(latin(secret));
  }

  private static Arbitrary<String> drawn(String alphabet, int least, int most) {
    return Arbitraries.randomValue(
        random ->
            random
                .ints(least + random.nextInt(most - least + 1), 0, alphabet.length())
                .mapToObj(i -> alphabet.substring(i, i + 1))
                .collect(joining()));
  }

  private static Echoes echoes(Scrubbers host, String coding) throws Exception {
    return new Echoes(host, 200, "Content-Encoding", coding.equals("raw") ? "deflate" : coding);
  }

  private static Set<String> forms(String secret) throws Exception {
    Set<String> forms = new LinkedHashSet<>();
    for (String value :
        List.of(secret, plain(("user:" + secret).getBytes(UTF_8)).replace("=", ""))) {
      byte[] bytes = value.getBytes(UTF_8);
      String ascii =
          JSON.writer().with(JsonWriteFeature.ESCAPE_NON_ASCII).writeValueAsString(value);
      String json = JSON.writeValueAsString(value);
      forms.add(latin(value));
      forms.add(URLEncoder.encode(value, UTF_8));
      forms.add(URLEncoder.encode(QueryString.encode(bytes), UTF_8));
      forms.add(HexFormat.of().withPrefix("%").formatHex(bytes));
      forms.add(ascii.substring(1, ascii.length() - 1));
      forms.add(latin(json.substring(1, json.length() - 1).replace("/", "\\/")));
      forms.add(value.chars().mapToObj("\\u%04x"::formatted).collect(joining()));
      forms.add(latin(value.replace("&", "&amp;").replace("<", "&lt;").replace("\"", "&quot;")));
      forms.add(value.chars().mapToObj("&#%d;"::formatted).collect(joining()));
      forms.add(value.chars().mapToObj("&#x%X;"::formatted).collect(joining()));
      forms.add(HexFormat.of().formatHex(bytes));
      forms.add(HexFormat.ofDelimiter(":").withUpperCase().formatHex(bytes));
      forms.add(plain(bytes).replace("=", ""));
      forms.add(URLEncoder.encode(plain(bytes).replace("=", ""), UTF_8));
      if (bytes.length == value.length()) {
        for (Charset wide : List.of(UTF_16LE, UTF_16BE, Charset.forName("UTF-32LE"))) {
          forms.add(new String(value.getBytes(wide), ISO_8859_1));
        }
        forms.add(secret.equals(value) ? value.toUpperCase(Locale.ROOT) : value);
      }
    }
    return forms;
  }

  private static String plain(byte[] bytes) {
    return Base64.getEncoder().encodeToString(bytes);
  }

  private static String mask(String form) {
    return form.replaceAll("(?s)[^\\x00]", "*");
  }

  private static String latin(String text) {
    return new String(text.getBytes(UTF_8), ISO_8859_1);
  }
}
