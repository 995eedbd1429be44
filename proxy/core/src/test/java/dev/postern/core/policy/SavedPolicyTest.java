package dev.postern.core.policy;

import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Policies as people really save them. */
class SavedPolicyTest {
  private static final String MARK = Character.toString(0xfeff);
  private static final String LOST = Character.toString(0xfffd);
  private static final String CLEAN =
      """
      # Règles de l’équipe — “sécurité”
      version: 1
      allow:
        - {host: api.test, methods: [GET], paths: [/a/**]}
        - {host: xn--bcher-kva.test, methods: [GET]}
      deny:
        - {host: api.test, paths: [/a/keys], reason: Les “clés” restent.}
      """;

  private static Policy read(byte[] content) throws Misconfigured {
    return PolicyReader.read(Path.of("p.yaml"), content, new HashMap<>());
  }

  private static List<String> meaning(Policy policy) {
    return Stream.concat(policy.allowRules().stream(), policy.denyRules().stream())
        .map(Object::toString)
        .toList();
  }

  private static void assertMeansTheSame(Policy policy) throws Misconfigured {
    assertThat(meaning(policy)).hasSize(3).isEqualTo(meaning(read(CLEAN.getBytes(UTF_8))));
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"})
  void anyEncodingAndLineEnd(String charset) throws Exception {
    for (String mark : List.of("", MARK)) {
      for (String end : List.of("\n", "\r\n", "\r")) {
        String text = CLEAN.replace("\n", end);
        Policy policy = read((mark + text).getBytes(charset));
        assertMeansTheSame(policy);
        assertThat(policy.source().text()).isEqualTo(text);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "api.test, API.Test.",
    "GET, get",
    "[GET], GET",
    "[/a/**], /a/**",
    "xn--bcher-kva, Bücher"
  })
  void anySpelling(String clean, String typed) throws Exception {
    assertThat(CLEAN).contains(clean);
    assertMeansTheSame(read(CLEAN.replace(clean, typed).getBytes(UTF_8)));
  }

  @Test
  void anchorsAndMerges() throws Exception {
    String text =
        CLEAN
            .replace(
                "{host: api.test, methods: [GET]", "{host: &api api.test, <<: &read {methods: GET}")
            .replace("{host: api.test", "{host: *api ")
            .replace("methods: [GET]", "<<: *read ");
    assertMeansTheSame(read(text.getBytes(UTF_8)));
  }

  /** Each %c is the given character. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "- https://a.test/docs | 0 | this is a URL",
        "```yaml | 0 | Markdown",
        "%c- a.test | 0x9 | tab",
        "%c%<c- a.test | 0xa0 | no-break",
        "-%ca.test | 0xa0 | no-break",
        "- {host:%ca.test} | 0xa0 | no-break",
        "- {host: a.test, paths: /keys%c} | 0xa0 | no-break",
        "- {host: a.test, paths: /keys%c} | 0x200b | invisible",
        "- %c*.a.test” | 0x201c | curly quotes",
        "- {host: a.test, paths: [%c/a’]} | 0x2018 | curly quotes",
        "%c a.test | 0x2013 | typographic dash",
        "- a.test # see%c- b.test | 0x2028 | line break"
      })
  void aPasteIsNamed(String line, int character, String cause) {
    String text = "version: 1\ndeny:\n" + line.formatted(character) + "\nallow: []\n";
    assertThatThrownBy(() -> read(text.getBytes(UTF_8)))
        .hasMessageStartingWith("p.yaml:3: ")
        .hasMessageContaining(cause);
  }

  @Test
  void windows1252LosesOnlyTheLettersOfCommentsAndProse() throws Exception {
    for (String end : List.of("\n", "\r\n", "\r")) {
      String text = CLEAN.replace("\n", end);
      String lossy = new String(text.getBytes("windows-1252"), UTF_8);
      Policy policy = read(text.getBytes("windows-1252"));
      assertThat(policy.source().text()).isEqualTo(lossy).contains("reason: Les " + LOST);
      assertThat(meaning(policy)).hasSize(3).isEqualTo(meaning(read(lossy.getBytes(UTF_8))));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE"})
  void aReplacementCharacterThatWasSavedIsNoDamage(String charset) throws Exception {
    String text = CLEAN.replace("xn--bcher-kva", "bücher") + "# " + LOST;
    assertMeansTheSame(read(text.getBytes(charset)));
  }

  @Test
  void halfASurrogatePairCannotCommentARuleOut() throws Exception {
    byte[] content = "version: 1\n#?\ndeny: a.test\n".getBytes(UTF_16BE);
    content[24] = (byte) 0xd8;
    assertThatThrownBy(() -> read(content))
        .hasMessageStartingWith("p.yaml:2: the file is not UTF-16BE text");
  }

  @Test
  void aHostIsNeverReadUnderAGuessedEncoding() {
    assertThatThrownBy(() -> read("version: 1\ndeny: почта.test\n".getBytes("windows-1251")))
        .hasMessageStartingWith("p.yaml:2: the file is not UTF-8");
  }

  @Test
  void aWideFileThatIsCutShortIsRefused() throws Exception {
    byte[] whole = CLEAN.getBytes("UTF-32LE");
    assertThatThrownBy(() -> read(Arrays.copyOf(whole, whole.length - 1)))
        .hasMessageContaining("not UTF-32LE text");
  }

  @Test
  void eachLimitIsNamed(@TempDir Path folder) throws Exception {
    Path big = Files.write(folder.resolve("big.yaml"), new byte[(16 << 20) + 1]);
    assertThatThrownBy(() -> PolicyLoader.load(big)).hasMessageContaining("larger than 16 MiB");
    assertThatThrownBy(() -> Policies.policy("# " + "x".repeat(1 << 20)))
        .hasMessageStartingWith("p.yaml:2: a word or comment here is longer");
    StringBuilder aliases = new StringBuilder("allow:\n- &a0 [a.test]\n");
    for (int i = 0; i < 40; i++) {
      aliases.append("- &a%d [*a%d, *a%<d]\n".formatted(i + 1, i));
    }
    assertThatThrownBy(() -> Policies.policy(aliases.toString()))
        .hasMessageContaining("once aliases are expanded");
  }

  @Test
  void emojiInCommentsCountForNothing() throws Exception {
    String comments = ("# " + Character.toString(0x1f512).repeat(40) + "\n").repeat(4000);
    assertThat(Policies.policy(comments + "allow: a.test").allowRules()).hasSize(1);
  }
}
