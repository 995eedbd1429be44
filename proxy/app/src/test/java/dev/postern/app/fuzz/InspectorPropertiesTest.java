package dev.postern.app.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.postern.protocols.message.JsonCursor;
import io.netty.buffer.Unpooled;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * What an inspector judged is what a server library reads, or the request was refused. Each test
 * makes requests from a seeded grammar, and also asserts that enough of them got as far as that.
 */
class InspectorPropertiesTest {
  private static final int TRIES = 3000;

  private final Random random = new Random(14);

  @Test
  void mcpCalls() {
    assertCompared(
        () -> {
          Supplier<String> parameters =
              () ->
                  object(
                      field("name", pick("'a'", "'b'", "'\\u0061'")),
                      field("arguments", object(field("repo", pick("'x'", "'y'", "['x']", "1")))));
          Supplier<String> call =
              () ->
                  object(
                      "'jsonrpc':'2.0'",
                      "'id':1",
                      field("method", pick("'tools/call'", "'tools\\/call'", "'ping'")),
                      field("params", parameters.get()));
          return McpTarget.comparesACall(
              damaged(
                  random.nextInt(4) == 0 ? "[" + call.get() + "," + call.get() + "]" : call.get()));
        });
  }

  @Test
  void mcpLists() throws Exception {
    JsonMapper json = new JsonMapper();
    for (int i = 0; i < TRIES; i++) {
      String tools =
          some(
              5,
              pick(",", " ,\n "),
              () ->
                  pick(
                      "{'name':'a'}",
                      "{'x':[1,{'name':'b'}],'name':'a'}",
                      "{'name':'b','d':'a,]'}",
                      "{}",
                      "7",
                      "[{'name':'a'}]"));
      String list = ("{'result':{'tools':[" + tools + "],'more':1}}").replace('\'', '"');
      JsonNode expected = json.readTree(list);
      ((ArrayNode) expected.at("/result/tools"))
          .removeIf(tool -> !tool.path("name").asText().equals("a"));
      String event = "event: message\ndata: " + list.replace("\n", "\ndata: ") + "\n\n";
      int step = 1 + random.nextInt(40);

      assertThat(json.readTree(McpTarget.filtered("application/json", list, step)))
          .isEqualTo(expected);
      assertThat(
              json.readTree(
                  McpTarget.filtered("text/event-stream", event, step)
                      .replaceAll("event: message|\ndata:", "")))
          .isEqualTo(expected);
    }
  }

  @Test
  void graphQlFields() {
    assertCompared(
        () -> {
          String root = pick("Query", "Mutation");
          String keyword = root.toLowerCase(Locale.ROOT);
          String document =
              keyword
                  + " A {...F "
                  + selections(root, 2)
                  + "} "
                  + pick(
                      "", "", "mutation B {c}", "mutation A {c}", "fragment F on " + root + " {c}")
                  + " fragment F on "
                  + root
                  + " {"
                  + selections(root, 1)
                  + "}";
          String name = pick("", "," + field("operationName", pick("'A'", "'B'", "null", "''")));
          String query = new TextNode(new String(damaged(document), UTF_8)).toString();
          return GraphqlTarget.comparesAField(
              ("{\"query\":" + query + name.replace('\'', '"') + "}").getBytes(UTF_8));
        });
  }

  @Test
  void modelCalls() {
    String[] places = LlmTarget.places().toArray(String[]::new);
    assertCompared(
        () -> {
          String[] keys = pick(places).split("/", -1);
          String value =
              pick(
                  "'https://a.test/'",
                  "'\\u0068ttps://b.test/'",
                  "'mcp'",
                  "'web_fetch_20250910'",
                  "'data:,x'");
          for (int i = keys.length - 1; i >= 0; i--) {
            String decoy =
                pick(
                    "'x':1",
                    "'type':'web_search_result'",
                    "'name':'n'",
                    "'Type':'function'",
                    "'metadata':{'url':'u'}");
            String object = object(field(keys[i], value), decoy);
            value = i > 0 && random.nextBoolean() ? "[{'name':'n'}," + object + "]" : object;
          }
          return LlmTarget.comparesAValue(damaged(value));
        });
  }

  @Test
  void overridesInForms() {
    assertCompared(
        () -> {
          String form =
              some(
                  4,
                  pick("&", ";", "&&"),
                  () ->
                      pick("_method", "%5fmetho%64", "a", "x_method")
                          + "="
                          + pick("PUT", "%44ELETE", "a=b", ""));
          return OverrideTarget.comparesAnOverride(OverrideTarget.FORM, damaged(form));
        });
  }

  @Test
  void overridesInJson() {
    assertCompared(
        () -> {
          String other =
              "'a':"
                  + pick("'}\\''", "'\\\\'", "[{'_method':'GET'},'_method']", "'_method'", "null");
          return OverrideTarget.comparesAnOverride(
              OverrideTarget.JSON,
              damaged(object(other, field("_method", pick("'PUT'", "'\\u0044ELETE'")))));
        });
  }

  @Test
  void overridesInMultipart() {
    assertCompared(
        () -> {
          Supplier<String> part =
              () ->
                  "--b\r\n"
                      + pick("", "Content-Type: text/plain\r\n")
                      + pick("Content-Disposition", "content-disposition")
                      + ": form-data; name="
                      + pick("'_method'", "_method", "'a'")
                      + "\r\n\r\n"
                      + pick("PUT", "DELETE", "Content-Disposition: name=_method\r\n")
                      + "\r\n";
          return OverrideTarget.comparesAnOverride(
              OverrideTarget.MULTIPART, damaged(some(3, "", part) + "--b--\r\n"));
        });
  }

  @Test
  void utf8IsWhatTheJdkDecodes() {
    assertCompared(
        () -> {
          byte[] bytes =
              HexFormat.of()
                  .parseHex(
                      "20".repeat(8180)
                          + some(
                              12,
                              "",
                              () ->
                                  pick(
                                      "61",
                                      "61626364",
                                      "c3a9",
                                      "e28094",
                                      "f09f9880",
                                      random.nextInt(6) > 0
                                          ? "20"
                                          : pick("c1a1", "eda080", "80", "e280"))));
          boolean valid = Arrays.equals(new String(bytes, UTF_8).getBytes(UTF_8), bytes);
          Throwable refusal =
              catchThrowable(() -> JsonCursor.requireUtf8(Unpooled.wrappedBuffer(bytes)));
          assertThat(refusal == null).as(HexFormat.of().formatHex(bytes)).isEqualTo(valid);
          return !valid;
        });
  }

  private static void assertCompared(BooleanSupplier trial) {
    assertThat(IntStream.range(0, TRIES).filter(i -> trial.getAsBoolean()).count())
        .isGreaterThan(TRIES / 10);
  }

  private String selections(String root, int depth) {
    return pick("a", "b")
        + " "
        + some(
            3,
            pick(" ", ",", " # c\n"),
            () ->
                depth > 0 && random.nextInt(4) == 0
                    ? "... "
                        + pick("", "on " + root, "@include(if: true)")
                        + " {"
                        + selections(root, depth - 1)
                        + "}"
                    : pick(
                        "a",
                        "x: b",
                        "y: c @skip(if: false)",
                        "s: a(s: '} c #')",
                        "t: b(s: '''\n c ''')"));
  }

  /** Sometimes with a twin that another server might take for it. */
  private String field(String key, String value) {
    String twin =
        pick(key, key.toUpperCase(Locale.ROOT), key + "\\u0000", key.replace("s", "\u017f"));
    String own =
        random.nextInt(8) == 0 ? "\\u%04x".formatted((int) key.charAt(0)) + key.substring(1) : key;
    return "'" + own + "':" + value + (random.nextInt(12) == 0 ? ",'" + twin + "':'b'" : "");
  }

  private String object(String... fields) {
    List<String> shuffled = new ArrayList<>(List.of(fields));
    Collections.shuffle(shuffled, random);
    return "{" + String.join(pick(",", " ,\n"), shuffled) + "}";
  }

  private String some(int most, String separator, Supplier<String> item) {
    return Stream.generate(item).limit(random.nextInt(most + 1)).collect(joining(separator));
  }

  private String pick(String... choices) {
    return choices[random.nextInt(choices.length)];
  }

  /** One in four has a stray character. */
  private byte[] damaged(String singleQuoted) {
    StringBuilder text = new StringBuilder(singleQuoted.replace('\'', '"'));
    if (random.nextInt(4) == 0) {
      text.insert(
          random.nextInt(text.length() + 1),
          pick("\"", "\\", "#", "\r", "\n", " ", ",", "}", "%", "\0", "\ufeff"));
    }
    return text.toString().getBytes(UTF_8);
  }
}
