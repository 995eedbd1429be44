package dev.postern.core.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.operation.Globs;
import dev.postern.core.operation.Operation;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The decisions of {@code mcp}, {@code graphql} and {@code llm}, with no body and no socket. */
class BodyRulesTest {
  private static String outcome(String rules, String url, String operation, String... repo)
      throws Exception {
    Operation asked = Operation.parse(operation).with(Map.of("repo", List.of(repo)));
    return Policies.outcome(
        Authorizer.authorizeUrl(
            Policies.policy(rules), "POST", url, List.of(asked), Instant.EPOCH));
  }

  @Test
  void theFirstEntryThatNamesAToolDecidesAndOnlyItsNamesakesAreAlternatives() throws Exception {
    String rules =
        "allow: {name: r, host: a.test, mcp: {tools: [{name: put, arguments: {repo: one}}, '*', {name: put, arguments: {repo: two}}]}}";

    assertThat(outcome(rules, "https://a.test/", "tool put", "one")).isEqualTo("r");
    assertThat(outcome(rules, "https://a.test/", "tool put", "two")).isEqualTo("r");
    assertThat(outcome(rules, "https://a.test/", "tool put", "three"))
        .isEqualTo("operation_not_allowed");
    assertThat(outcome(rules, "https://a.test/", "tool other")).isEqualTo("r");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"'*', {name: put, ask: True}", "put, {name: put, arguments: {repo: one}}"})
  void aConditionThatAnEarlierEntryHidesIsAnError(String tools) {
    assertThatThrownBy(
            () -> Policies.policy("allow: {host: a.test, mcp: {tools: [" + tools + "]}}"))
        .hasMessageContaining("an earlier entry decides this tool");
  }

  @ParameterizedTest
  @CsvSource({
    "a*, a, true",
    "a*a, a, false",
    "a*b*c, abcbc, true",
    "a*b*c, acb, false",
    "a, A, false",
    "a/*, a/b..c, true",
    "a/*, a/../b, false",
    "a/*, a/%2E%2e%2fb, false",
    "*, .., true"
  })
  void aWildcardStandsForAnyTextThatCannotClimbOut(String pattern, String name, boolean matches) {
    assertThat(new Globs(List.of(pattern)).matches(name)).isEqualTo(matches);
  }

  @ParameterizedTest
  @CsvSource({
    "anthropic, https://api.anthropic.com/v1/messages",
    "claude-code, https://api.anthropic.com/v1/messages",
    "openai, https://api.openai.com/v1/chat/completions",
    "codex, https://api.openai.com/v1/responses",
    "gemini, https://generativelanguage.googleapis.com/v1beta/models/m:generateContent",
    "gemini-cli, https://generativelanguage.googleapis.com/v1beta/models/m:generateContent"
  })
  void aModelPresetLetsTheProviderFetchOnlyWhatTheSandboxMay(String preset, String url)
      throws Exception {
    String rules =
        "allow: [{preset: " + preset + "%s}, docs.test, {host: mcp.test, mcp: {tools: []}}]";
    String plain = rules.formatted("");

    assertThat(outcome(plain, url, "provider_tool web_search")).isEqualTo("operation_not_allowed");
    assertThat(outcome(plain, url, "url https://evil.test/")).isEqualTo("operation_not_allowed");
    assertThat(outcome(plain, url, "url https://mcp.test/")).isEqualTo("operation_not_allowed");
    assertThat(outcome(plain, url, "url file:///etc/passwd")).isEqualTo("operation_not_allowed");
    assertThat(outcome(plain, url, "url https://docs.test/a.png")).isEqualTo(preset);
    assertThat(
            outcome(
                rules.formatted(", llm: {providerTools: googleSearch}"),
                url,
                "provider_tool web_search"))
        .isEqualTo(preset);
  }

  @Test
  void anotherSpellingOfThePathDoesNotReachALaterRule() throws Exception {
    String rules = "allow: [{host: a.test, paths: /graphql, graphql: {query: '*'}}, a.test]";

    assertThat(outcome(rules, "https://a.test/GraphQL/", "mutation merge"))
        .isEqualTo("path_not_allowed");
  }

  @Test
  void aRequestThatWasNotReadEndsWhenItsRuleBeginsToRead() throws Exception {
    RequestFacts facts = RequestFacts.of(Request.of("POST", "https://a.test/"));
    Decision given = Authorizer.authorize(Policies.policy("allow: a.test"), facts, Instant.EPOCH);
    Policy reading = Policies.policy("allow: {host: a.test, mcp: {tools: '*'}}");

    assertThat(Policies.outcome(Authorizer.reauthorize(given, reading, facts, Instant.EPOCH)))
        .isEqualTo("operation_not_allowed");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "{host: a.test, mcp: {tools: []}, graphql: {query: a}} | cannot have both",
        "{host: a.test, tunnel: true, mcp: {tools: []}} | a tunnel hides",
        "{host: a.test, llm: {models: a}} | \"api\" is missing",
        "{host: a.test, graphql: {query: 'a.b'}} | one root field",
        "{preset: github, llm: {api: openai}} | has no rule that",
        "{preset: openai, llm: {models: []}} | is empty",
        "{preset: openai, llm: {tokens: 2M/day}} | 2000000/day"
      })
  void aMistakeIsNamedWithItsLine(String rule, String message) {
    assertThatThrownBy(() -> Policies.policy("allow: " + rule))
        .hasMessageContainingAll("p.yaml:2", message);
  }
}
