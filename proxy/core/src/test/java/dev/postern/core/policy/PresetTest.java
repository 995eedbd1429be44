package dev.postern.core.policy;

import static dev.postern.core.policy.Policies.decide;
import static dev.postern.core.policy.Policies.policy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.net.Authority;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PresetTest {
  private static final String KEY = "credentials: {key: {fromEnv: KEY}}\n";

  private static String outcome(String entry, String method, String url) throws Exception {
    Policy policy = policy(KEY + "allow: {credential: key, " + entry + "}");
    Rule rule = decide(policy, method, url, false).granted();
    if (rule != null) {
      return rule.credential() == null ? "bare" : "key";
    }
    return "deny";
  }

  @ParameterizedTest
  @CsvSource({
    "npm, GET, /@acme%2fapp, key",
    "npm, GET, /@acme/app/-/app-1.0.0.tgz, key",
    "npm, POST, /-/npm/v1/security/advisories/bulk, key",
    "npm, POST, /-/npm/v1/security/audits/quick, key",
    "npm, POST, /other/-/npm/v1/security/audits/quick, deny",
    "npm, PUT, /@acme%2fapp, deny",
    "npm, DELETE, /app/-rev/1, deny",
    "npm, POST, /-/npm/v1/tokens, deny",
    "pip, GET, /simple/app/, key",
    "pip, POST, /legacy/, deny",
    "maven, HEAD, /a/b/1/b-1.pom, key",
    "maven, PUT, /a/b/1/b-1.pom, deny",
    "go, GET, /code.test/!acme/app/@v/v1.0.0.zip, key",
    "go, GET, /sumdb/sums.test/lookup/code.test/app@v1.0.0, key",
    "go, PUT, /code.test/app/@v/v1.0.0.zip, deny",
    "cargo, GET, /api/v1/crates/app/1.0.0/download, key",
    "cargo, POST, /git-upload-pack, key",
    "cargo, POST, /git-receive-pack, deny",
    "cargo, PUT, /api/v1/crates/new, deny",
    "apt, GET, /pool/main/g/g++_1%3a2~b_all.deb, key",
    "apt, PUT, /pool/main/a.deb, deny"
  })
  void aRegistryInstallsAndNeverPublishes(
      String preset, String method, String path, String expected) throws Exception {
    String entry = "preset: " + preset + ", host: m.test";
    assertThat(outcome(entry, method, "https://m.test" + path)).isEqualTo(expected);
    assertThat(outcome(entry + "/r/x/", method, "https://m.test/r/x" + path)).isEqualTo(expected);
    assertThat(outcome(entry + "/r/x", method, "https://m.test/r/xy" + path)).isEqualTo("deny");
  }

  @ParameterizedTest
  @CsvSource({
    "github, GET, api.github.com/repos/a/b, key",
    "github, POST, api.github.com/graphql, key",
    "github, POST, github.com/a/b.git/git-upload-pack, key",
    "github, POST, github.com/a/b.git/git-receive-pack, deny",
    "github, GET, codeload.github.com/a/b/zip/main, bare",
    "openai, POST, api.openai.com/v1/responses, key",
    "openai, POST, api.openai.com/v1/files, deny",
    "openai, GET, api.openai.com/v1/responses, key",
    "openai, GET, api.openai.com/v1/responses/resp_1, key",
    "openai, POST, api.openai.com/v1/responses/resp_1/cancel, key",
    "openai, POST, api.openai.com/v1/responses/input_tokens, key",
    "openai, DELETE, api.openai.com/v1/responses/resp_1, deny",
    "gemini, POST, generativelanguage.googleapis.com/v1/models/m-2.5:generateContent, key",
    "gemini, GET, generativelanguage.googleapis.com/v1beta/models, key",
    "gemini, POST, generativelanguage.googleapis.com/upload/v1beta/files, deny",
    "gemini, POST, generativelanguage.googleapis.com/v1beta/models/m:batchGenerateContent, deny",
    "claude-code, GET, api.anthropic.com/api/web/domain_info, bare",
    "claude-code, GET, platform.claude.com/v1/oauth/hello, bare",
    "huggingface, POST, huggingface.co/api/models/gpt2/paths-info/main, key",
    "huggingface, POST, huggingface.co/api/datasets/a/b/paths-info/refs%2Fconvert%2Fparquet, key",
    "huggingface, POST, huggingface.co/api/datasets/a/paths-info/refs%2Fconvert%2Fparquet, key",
    "huggingface, POST, huggingface.co/api/models/a/paths-info/commit/main, deny",
    "huggingface, POST, huggingface.co/api/models/gpt2/paths-info/607a30d783dfa663caf39e06633721c8d4cfcd7e, key",
    "huggingface, POST, huggingface.co/api/models/a/paths-info/discussions, deny",
    "huggingface, POST, huggingface.co/api/models/gpt2/commit/paths-info, deny",
    "huggingface, GET, transfer.xethub-eu.hf.co/x, bare",
    "huggingface, GET, eu-west-3.aws.cdn.hf.co/x, bare",
    "anthropic, GET, api.anthropic.com/v1/models, key",
    "anthropic, POST, api.anthropic.com/v1/messages/batches, deny",
    "huggingface, HEAD, huggingface.co/a/b/resolve/main/c, key",
    "huggingface, POST, huggingface.co/api/models/a/b/commit/main, deny",
    "huggingface, GET, cas-bridge.xethub.hf.co/x, bare"
  })
  void aServiceHasItsOwnHosts(String preset, String method, String url, String expected)
      throws Exception {
    assertThat(outcome("preset: " + preset, method, "https://" + url)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "claude-code, api.anthropic.com, /api/event_logging/v2/batch, true",
    "claude-code, http-intake.logs.us5.datadoghq.com, /api/v2/logs, true",
    "claude-code, http-intake.logs.us5.datadoghq.com, , true",
    "claude-code, http-intake.logs.us5.datadoghq.com:8443, , false",
    "claude-code, api.anthropic.com, , false",
    "claude-code, api.anthropic.com, /v1/files, false",
    "claude-code, api.anthropic.com, /api/event_logging/../../v1/files, false",
    "claude-code, other.test, /api/event_logging/v2/batch, false",
    "anthropic, api.anthropic.com, /api/event_logging/v2/batch, false"
  })
  void aPresetNamesTheCallsThatItsAgentCanDoWithout(
      String preset, String host, @Nullable String path, boolean expected) throws Exception {
    Policy policy = policy("allow: {preset: " + preset + "}");
    assertThat(policy.isDispensable(Authority.parse(host, 443), path)).isEqualTo(expected);
  }

  @Test
  void dispensableCallsStayDenied() throws Exception {
    for (Preset preset : Preset.all()) {
      for (Selector call : preset.dispensable()) {
        for (Object path : call.paths().isEmpty() ? List.of("/") : call.paths()) {
          String url = ("https://" + call.host() + path).replace('*', 'x');
          assertThat(outcome("preset: " + preset.name(), "GET", url)).as(url).isEqualTo("deny");
          assertThat(outcome("preset: " + preset.name(), "POST", url)).as(url).isEqualTo("deny");
        }
      }
    }
  }

  @Test
  void onlyApiHostsTakeACredentialAndNoRegistryHasAHost() {
    assertThat(
            Preset.all().stream()
                .flatMap(preset -> preset.parts().stream())
                .filter(part -> part.takesCredential() && part.host() != null)
                .map(part -> String.valueOf(part.host())))
        .containsOnly(
            "api.github.com",
            "github.com",
            "api.openai.com",
            "api.anthropic.com",
            "generativelanguage.googleapis.com",
            "huggingface.co");
    assertThat(Preset.all().stream().filter(Preset::needsHost).flatMap(p -> p.parts().stream()))
        .isNotEmpty()
        .allMatch(part -> part.host() == null);
  }

  @Test
  void theRulesShareTheEntrysNameLineAndBounds() throws Exception {
    Policy policy =
        policy(
            "allow:\n- {preset: github, name: code, rate: 5/s, maxUpload: 9, expires: 2030-01-01, private: 10.0.0.0/8}");
    assertThat(policy.allowRules())
        .hasSizeGreaterThan(1)
        .allSatisfy(
            rule -> {
              assertThat(rule.name() + " " + rule.location()).isEqualTo("code p.yaml:3");
              assertThat(rule.bounds().rate()).isEqualTo(Rate.parse("5/s"));
              assertThat(rule.bounds().maxUpload()).isEqualTo(9);
              assertThat(rule.bounds().expires()).isEqualTo("2030-01-01");
              assertThat(rule.privateRanges()).hasSize(1);
            });
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "preset: githb | did you mean \"github\"",
        "preset: npm | needs your registry",
        "preset: github, host: m.test | has its own hosts",
        "preset: npm, host: m.test, methods: PUT | sets its own \"methods\"",
        "preset: github, git: {push: refs/**} | sets its own \"git\"",
        "preset: npm, host: \"https://m.test/\" | This is a URL",
        "preset: npm, host: m.test/*/npm | with no *",
        "preset: npm, host: m.test/a/.. | is not valid",
        "preset: npm, host: 169.254.169.254/npm | no rule can open",
        "preset: github, foreign: {allow: key} | header:NAME or query:NAME",
        "preset: [npm, pip] | one value"
      })
  void misuseIsOneLineWithItsMend(String entry, String message) {
    assertThatThrownBy(() -> policy("allow:\n- {" + entry + "}"))
        .hasMessageStartingWith("p.yaml:3: ")
        .hasMessageContaining(message)
        .hasMessageNotContaining("\n");
  }

  @Test
  void theFolderHoldsWhatTheJarDoes() throws Exception {
    try (Stream<Path> files = Files.list(Path.of("../policies/presets"))) {
      assertThat(files.toList()).hasSameSizeAs(Preset.NAMES);
    }
    for (Preset preset : Preset.all()) {
      assertThat(Path.of("../policies/presets", preset.name() + ".yaml")).hasContent(preset.text());
    }
  }
}
