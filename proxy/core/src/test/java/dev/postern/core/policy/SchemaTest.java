package dev.postern.core.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.networknt.schema.InputFormat;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import dev.postern.core.refusal.Misconfigured;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.yaml.snakeyaml.Yaml;

/** Holds the editors' schema in step with the loader. */
class SchemaTest {
  private static final Path FILE = Path.of("../policies/policy.schema.json");

  private static JsonNode schema() throws IOException {
    return new JsonMapper().readTree(FILE.toFile());
  }

  private static List<?> complaints(String yaml) throws IOException {
    Object tree = new Yaml().load(yaml);
    return SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_7)
        .getSchema(schema())
        .validate(new JsonMapper().writeValueAsString(tree), InputFormat.JSON);
  }

  /** The loader lists a mapping's keys when it meets one that is like none of them. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "'' | zzzzzz: 1",
        "/definitions/allowRule | allow: {zzzzzz: 1}",
        "/definitions/allowRule | allow: {preset: github, zzzzzz: 1}",
        "/definitions/git | allow: {git: {zzzzzz: 1}}",
        "/definitions/mcp | allow: {mcp: {zzzzzz: 1}}",
        "/definitions/tool | allow: {mcp: {tools: {zzzzzz: 1}}}",
        "/definitions/graphql | allow: {graphql: {zzzzzz: 1}}",
        "/definitions/mutation | allow: {graphql: {mutation: {zzzzzz: 1}}}",
        "/definitions/llm | allow: {llm: {zzzzzz: 1}}",
        "/definitions/denyRule | deny: {zzzzzz: 1}",
        "/definitions/credential | credentials: {a: {zzzzzz: 1}}",
        "/definitions/vault | credentials: {a: {vault: {zzzzzz: 1}}}",
        "/definitions/inject | credentials: {a: {inject: {zzzzzz: 1}}}",
        "/definitions/sigv4 | credentials: {a: {inject: {sigv4: {zzzzzz: 1}}}}",
        "/definitions/oauth2 | credentials: {a: {oauth2: {zzzzzz: 1}}}",
        "/definitions/source | credentials: {a: {oauth2: {clientSecret: {zzzzzz: 1}}}}",
        "/definitions/githubApp | credentials: {a: {githubApp: {zzzzzz: 1}}}",
        "/definitions/registry | credentials: {a: {registry: {zzzzzz: 1}}}",
        "/definitions/test | tests: {zzzzzz: 1}"
      })
  void bothKnowTheSameKeys(String pointer, String policy) throws Exception {
    String message = String.valueOf(catchThrowable(() -> Policies.policy(policy)));
    String keys = message.replaceFirst("(?s).*\"zzzzzz\" \\(expected one of: ([^)]*)\\).*", "$1");
    assertThat(schema().at(pointer + "/properties").properties().stream().map(Map.Entry::getKey))
        .containsExactlyInAnyOrder(keys.split(", ", -1));
    assertThat(schema().at(pointer + "/additionalProperties")).hasToString("false");
  }

  @Test
  void bothKnowTheSamePresets() throws Exception {
    assertThat(
            schema()
                .at("/definitions/allowRule/properties/preset/enum")
                .valueStream()
                .map(JsonNode::asText))
        .containsExactlyElementsOf(Preset.NAMES);
    for (Preset preset : Preset.all()) {
      String host = preset.needsHost() ? ", host: m.test/a" : "";
      assertThat(complaints("version: 1\nallow: {preset: " + preset.name() + host + "}")).isEmpty();
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {"A | [A]", "[A, B] | [A, B]"})
  void bothTakeOnePlaceholderOrSeveral(String written, String read) throws Exception {
    String policy = "credentials: {a: {fromEnv: A, placeholderEnv: " + written + "}}";
    assertThat(Policies.policy(policy).credentials())
        .singleElement()
        .extracting(Credential::placeholderEnv)
        .hasToString(read);
    assertThat(complaints("version: 1\n" + policy)).isEmpty();
  }

  @Test
  void bothAcceptTheRecipes() throws Exception {
    String manual = Files.readString(FILE.resolveSibling("../docs/guides/services.md"));
    List<String> recipes =
        Pattern.compile("(?s)```yaml\nversion: 1\n(allow:.*?)```")
            .matcher(manual)
            .results()
            .map(block -> block.group(1))
            .toList();
    assertThat(recipes).hasSizeGreaterThan(7);
    for (String recipe : recipes) {
      assertThat(Policies.policy(recipe).credentials()).as(recipe).isNotEmpty();
      assertThat(complaints("version: 1\n" + recipe)).as(recipe).isEmpty();
    }
  }

  @Test
  void bothAcceptTheBodyRulesOfTheGuide() throws Exception {
    String guide = Files.readString(FILE.resolveSibling("../docs/guides/body-rules.md"));
    List<MatchResult> blocks =
        Pattern.compile("(?s)```yaml\nversion: 1\n(.*?)```").matcher(guide).results().toList();
    assertThat(blocks).hasSizeGreaterThan(3);
    for (MatchResult block : blocks) {
      assertThat(Policies.policy(block.group(1)).allowRules())
          .anyMatch(rule -> rule.bounds().body() != null);
      assertThat(complaints("version: 1\n" + block.group(1))).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"coding-agent", "ci-build", "research"})
  void bothAcceptTheExamples(String name) throws Exception {
    Path example = FILE.resolveSibling(name + ".yaml");
    assertThat(PolicyLoader.load(example).all()).hasSize(1);
    assertThat(complaints(Files.readString(example))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "mode: strict",
        "allow: {preset: npm}",
        "allow: {preset: github, host: a.test}",
        "allow: {preset: github, methods: GET}",
        "allow: {host: a.test/path}",
        "allow: {host: a.test, methods: []}",
        "allow: {host: a.test, rate: fast}",
        "allow: {host: a.test, foreign: {allow: [key]}}",
        "allow: {host: a.test, foreign: {mode: drop}}",
        "allow: {host: a.test, mcp: {}}",
        "allow: {host: a.test, graphql: {}}",
        "allow: {host: a.test, llm: {api: mistral}}",
        "allow: {preset: openai, llm: {tokens: 100}}",
        "deny: {host: a.test, paths: docs}",
        "credentials: {a: {file: a, fromEnv: A}}",
        "credentials: {a: {fromEnv: A, placeholderEnv: [A, $B]}}",
        "tests: {request: 'GET https://a.test/'}"
      })
  void bothRefuse(String policy) throws Exception {
    assertThatThrownBy(() -> Policies.policy(policy)).isInstanceOf(Misconfigured.class);
    assertThat(complaints("version: 1\n" + policy)).isNotEmpty();
  }
}
