package dev.postern.core.yaml;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class YamlFileTest {
  private static YamlFile parse(String text) throws Misconfigured {
    return YamlFile.parse(Path.of("f.yaml"), text.getBytes(UTF_8));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "a:~  - *.example.com|2|quote it",
        "a: [*]|1|quote it",
        "a:~\t- b|2|indent with spaces",
        "a: 1~---~a: 2|2|second YAML document",
        "a: 1~b: [x~c: 2|2|close the bracket",
        "audit:~  file: -|2|write \"-\"",
        "allow: - a.test|1|a line of its own",
        "a: !x y|1|tags",
        "a: &a [*a]|1|holds itself",
        "' '|1|empty",
        "a: 1~b: x\1y|2|control character"
      })
  void explainsBadYamlInOneLine(String text, int line, String mend) {
    assertThatThrownBy(() -> parse(text.replace('~', '\n')))
        .hasMessageStartingWith("f.yaml:" + line + ": ")
        .hasMessageContaining(mend)
        .hasMessageNotContaining("\n");
  }

  @Test
  void reportsEveryProblemInLineOrder() throws Misconfigured {
    YamlFile file = parse("ttl: 5\nhots: a\nttl: 6s\nsize: 999999999999GiB\n");
    YamlMap map = file.root().map("ttl", "host", "size");
    map.require("host");
    map.get("ttl").duration();
    map.get("size").size(1, Long.MAX_VALUE);
    assertThatThrownBy(file::check)
        .message()
        .hasLineCount(4)
        .containsSubsequence(
            "f.yaml:1:",
            "500ms",
            "f.yaml:2:",
            "did you mean \"host\"?",
            "f.yaml:3: repeated",
            "f.yaml:4:");
  }

  @ParameterizedTest
  @ValueSource(strings = {"\n  -a.test", "/a, /b", "/a,/b", "\n  /a\n  /b", "\n  - /a\n    -/b"})
  void refusesAMistypedListThatReadsAsOneItem(String list) throws Misconfigured {
    YamlFile file = parse("deny: " + list + "\n");
    assertThat(file.root().map("deny").get("deny").list()).isEmpty();
    assertThatThrownBy(file::check).hasMessageContaining("as one item of \"deny\"");
  }

  @Test
  void takesAQuotedItemAsItIs() throws Misconfigured {
    YamlFile file = parse("deny: ['-a.test', \"/a,/b\", /a-/b]\n");
    assertThat(file.root().map("deny").get("deny").listOf(text -> text))
        .containsExactly("-a.test", "/a,/b", "/a-/b");
    file.check();
  }

  @Test
  void refusesAPathThatCountsOnAShell() throws Misconfigured {
    YamlFile file = parse("stateDir: ~/state\n");
    assertThat(file.root().map("stateDir").get("stateDir").path()).isNull();
    assertThatThrownBy(file::check).hasMessageContainingAll("f.yaml:1: ", "write the whole path");
  }

  @Test
  void readsUnitsMergesAndListsOfOne() throws Misconfigured {
    YamlFile file = parse("a: &a {ttl: 1s, size: 1MiB}\nb: {<<: *a, ttl: 500ms, list: no}\n");
    YamlMap map = file.root().entries().get("b").map("ttl", "size", "list");
    assertThat(map.get("ttl").duration()).hasMillis(500);
    assertThat(map.get("size").size(1, Long.MAX_VALUE)).isEqualTo(1 << 20);
    assertThat(map.get("list").listOf(text -> text)).containsExactly("no");
    file.check();
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void readsWindowsFiles(String charset) throws Exception {
    YamlFile file =
        YamlFile.parse(Path.of("f.yaml"), ((char) 0xfeff + "a: 1\r\nb: é\r\n").getBytes(charset));
    YamlValue value = file.root().map("a", "b").get("b");
    assertThat(value.text()).isEqualTo("é");
    assertThat(value.location()).hasToString("f.yaml:2");
    file.check();
  }

  @Test
  void refusesOtherEncodings() {
    assertThatThrownBy(() -> YamlFile.parse(Path.of("f.yaml"), "a: 1\nb: é\n".getBytes(ISO_8859_1)))
        .hasMessageContaining("f.yaml:2: the file is not UTF-8");
  }

  @Test
  void boundsWhatAliasesExpandTo() {
    StringBuilder text = new StringBuilder("a0: &a0 [x]\n");
    for (int i = 1; i < 40; i++) {
      text.append("a%d: &a%d [*a%d, *a%d]\n".formatted(i, i, i - 1, i - 1));
    }
    assertThatThrownBy(() -> parse(text.toString())).hasMessageContaining("million");
  }
}
