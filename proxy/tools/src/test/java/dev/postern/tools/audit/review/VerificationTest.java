package dev.postern.tools.audit.review;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class VerificationTest {
  @TempDir Path home;
  Path log;
  List<String> lines;

  /** Records 1 to 10, a close, 12 to 21, a close. */
  @BeforeEach
  void twoRuns() throws Exception {
    Samples.write(home, 0, 1, 10);
    log = Samples.write(home, 0, 12, 21);
    lines = new ArrayList<>(Files.readAllLines(log));
  }

  static Arguments edit(String what, String expected, Consumer<List<String>> edit) {
    return arguments(what, expected, edit);
  }

  static Stream<Arguments> edits() {
    return Stream.of(
        edit("a field", "changed line 5 seq 5", l -> l.set(4, l.get(4).replace("/5", "/x"))),
        edit("a prev", "changed line 5 seq 5", l -> l.set(4, withPrev(l.get(4), "0".repeat(64)))),
        edit(
            "a number",
            "changed line 5 seq 5",
            l -> l.set(4, l.get(4).replace("\"seq\":5", "\"seq\":50"))),
        edit(
            "the spacing",
            "changed line 5 seq 5",
            l -> l.set(4, l.get(4).replace("{\"v\":1", "{ \"v\":1"))),
        edit(
            "a cut in the middle",
            "changed line 5 seq 5",
            l -> l.set(4, l.get(4).substring(0, 90))),
        edit("junk after the last", "changed line 22 seq 22", l -> l.set(21, l.get(21) + "x")),
        edit(
            "the last checkpoint",
            "bad_signature line 22 seq 22",
            l -> l.set(21, l.get(21).replace("close", "periodic"))),
        edit(
            "a forgery behind padding",
            "changed line 5 seq 5",
            l -> l.set(4, l.get(4) + " ".repeat(Lines.MAX_LENGTH) + l.get(4).replace("/5", "/x"))),
        edit("one removed", "removed line 5 seq 5", l -> l.remove(4)),
        edit("removed across a restart", "removed line 10 seq 10", l -> l.subList(9, 13).clear()),
        edit("a repeat", "inserted line 6 seq 5", l -> l.add(5, l.get(4))),
        edit("an old one replayed", "inserted line 8 seq 3", l -> l.add(7, l.get(2))),
        edit(
            "a forgery that links",
            "inserted line 5 seq 5",
            l -> l.add(4, l.get(4).replace("/5", "/x"))),
        edit(
            "a forgery with no chain",
            "changed line 5 seq 0",
            l -> l.add(4, "{\"v\":1,\"event\":\"request\",\"time\":\"2026-01-01T00:00:00Z\"}")),
        edit("a swap", "reordered line 4 seq 5", l -> Collections.swap(l, 3, 4)),
        edit(
            "hashes recomputed",
            "bad_signature line 11 seq 11",
            l -> rewrite(l, line -> line.replace("/5", "/x"))),
        edit(
            "signatures stripped",
            "bad_signature line 11 seq 11",
            l -> rewrite(l, line -> line.replaceAll(",\"sig\":\"[^\"]+\"", ""))),
        edit(
            "checkpoints stripped",
            "unsigned line 1 seq 1",
            l -> {
              l.removeIf(line -> line.contains("checkpoint"));
              rewrite(l, line -> line);
            }),
        edit(
            "a long unsigned tail",
            "unsigned line 12 seq 12",
            l -> {
              l.remove(21);
              l.set(20, l.get(20).replace("\"time\":\"2", "\"time\":\"3"));
            }));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("edits")
  void namesTheFirstRecordTouched(String what, String expected, Consumer<List<String>> edit)
      throws Exception {
    edit.accept(lines);
    Files.write(log, lines);

    assertThat(outcome(home, log)).as(what).isEqualTo(expected);
  }

  @Test
  void rewrittenChainIsOnlyConsistentWithNoKeyAndBrokenWithAnotherKey() throws Exception {
    Path forged = Samples.write(home.resolve("forger"), 0, 1, 3);

    assertThat(outcome(home, forged)).isEqualTo("bad_signature line 4 seq 4");
    JsonNode keyless = verify(List.of(), false, forged);
    assertThat(keyless.path("verdict").asText()).isEqualTo("consistent");
    assertThat(keyless.path("limits").asText()).contains("No --key");
  }

  @Test
  void tornLineIsACrashBeforeAndAfterTheRestartButNotOnceEdited() throws Exception {
    Files.writeString(
        log,
        lines.get(20).replace("\"seq\":21", "\"seq\":23").substring(0, 120),
        StandardOpenOption.APPEND);
    assertThat(verify(key(home), false, log).findValuesAsText("kind")).containsExactly("torn");

    Samples.write(home, 0, 30, 31);
    assertThat(verify(key(home), true, log).findValuesAsText("kind")).containsExactly("torn");
    assertThat(outcome(home, log)).isEqualTo("sound");

    List<String> after = new ArrayList<>(Files.readAllLines(log));
    after.remove(22);
    assertThat(outcome(home, Files.write(log, after))).isEqualTo("changed line 23 seq 23");
  }

  @Test
  void missingHeadAndUnsignedTailAreNotesUnlessStrict() throws Exception {
    Files.write(log, lines.subList(3, 15));

    assertThat(outcome(home, log)).isEqualTo("incomplete");
    assertThat(verify(key(home), true, log).path("problems").findValuesAsText("kind"))
        .containsExactly("missing_head", "unsigned_tail", "open_end");
  }

  @Test
  void runningProxysLogKeepsItsVerdictButIsNotCalledComplete() throws Exception {
    JsonNode result = verify(key(home), false, Files.write(log, lines.subList(0, 15)));

    assertThat(result.path("verdict").asText()).isEqualTo("partly_signed");
    assertThat(result.path("complete").asBoolean(true)).isFalse();
  }

  @Test
  void rotatedFilesPassInAnyOrderAndOneLeftOutDoesNot() throws Exception {
    Path folder = Samples.write(home, 8192, 30, 200).resolveSibling("");
    Path second = folder.resolve("audit.jsonl.000002");
    assertThat(outcome(home, log, second, folder)).isEqualTo("sound");

    Files.delete(second);
    assertThat(outcome(home, folder)).startsWith("removed line 1 ");
  }

  @Test
  void overlappingCopiesMustAgree() throws Exception {
    Path copy = Files.write(home.resolve("copy"), lines.subList(2, 7));
    assertThat(outcome(home, copy, log)).isEqualTo("sound");

    lines.set(6, lines.get(6).replace("/7", "/x"));
    assertThat(outcome(home, Files.write(copy, lines.subList(2, 7)), log)).startsWith("inserted");
  }

  @Test
  void nodesInterleavedByKubectlAreCheckedEachByItself() throws Exception {
    Path node = home.resolve("node");
    List<String> others = Files.readAllLines(Samples.write(node, 0, 1, 21));
    List<String> merged = new ArrayList<>();
    for (int i = 0; i < lines.size(); i++) {
      merged.addAll(
          List.of(
              "[pod/a/proxy] " + lines.get(i),
              "[pod/b/proxy] INFO noise",
              "[pod/b/proxy] " + others.get(i)));
    }
    List<Path> keys = List.of(key(home).get(0), key(node).get(0));

    assertThat(verify(keys, true, Files.write(log, merged)).findValuesAsText("kind"))
        .containsExactly("new_chain");
    merged.remove(5);
    assertThat(verify(keys, true, Files.write(log, merged)).at("/problems/0/line").asInt())
        .isEqualTo(8);
  }

  static String withPrev(String line, String prev) {
    return line.replaceFirst("\"prev\":\"\\w+\"", "\"prev\":\"" + prev + "\"");
  }

  /** What someone with no key can do: edit, renumber and hash again. */
  static void rewrite(List<String> lines, UnaryOperator<String> edit) {
    String prev = Link.NOTHING;
    for (int i = 0; i < lines.size(); i++) {
      lines.set(
          i,
          withPrev(edit.apply(lines.get(i)), prev)
              .replaceFirst("\"seq\":\\d+", "\"seq\":" + (i + 1)));
      prev = Link.sha256(lines.get(i));
    }
  }

  static List<Path> key(Path home) {
    return List.of(home.resolve("state/audit.pub"));
  }

  static String outcome(Path home, Path... logs) throws Exception {
    JsonNode result = verify(key(home), false, logs);
    JsonNode first = result.at("/problems/0");
    return first.isMissingNode()
        ? result.path("verdict").asText()
        : first.path("kind").asText()
            + " line "
            + first.path("line")
            + " seq "
            + first.path("seq").asLong();
  }

  static JsonNode verify(List<Path> keys, boolean strict, Path... logs) throws Exception {
    StringBuilder json = new StringBuilder();
    Verification.of(AuditInput.of(List.of(logs)), PublicKeys.read(keys), strict)
        .print(true, json::append);
    return new JsonMapper().readTree(json.toString());
  }
}
