package dev.postern.core.policy;

import static dev.postern.core.policy.Policies.policy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PolicyLoaderTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      allow: [{host: a.test, method: GET}] | did you mean "methods"?
      allow: [{host: a.test, methods: []}] | matches no request
      allow: [{host: a.test, paths: }] | has no value
      allow: [{methods: GET}] | "host" is missing
      allow: [{host: a.test, credential: k}] | not defined
      allow: [{host: a.test, paths: docs}] | start with a slash
      allow: [{host: a.test, paths: /a**}] | whole segment
      allow: [{host: a.test, paths: /a/../b}] | dot segment
      allow: [{host: a.test, private: 169.254.0.0/16}] | link-local
      allow: [{host: a.test, private: "64:ff9b::a9fe:0/112"}] | link-local
      allow: [169.254.169.254] | metadata
      allow: ["https://a.test"] | host alone
      allow: ["a.*.test"] | first label
      allow: [{name: n, host: a.test}, {name: n, host: b.test}] | rename one
      deny: [{host: a.test, methods: DELTE}] | Did you mean DELETE?
      deny: [{host: a.test, private: 10.0.0.0/8}] | unknown key
      mode: audti | did you mean "audit"?
      contact: #sec | quote text
      credentials: {k: {ttl: 1m}} | needs one source
      credentials: {k: {file: a, fromEnv: B}} | needs one source
      credentials: {k: {vault: {path: "s/{pod}", field: f}}} | unknown variable
      credentials: {k: {vault: {path: "s/{template}", field: f}}} | add {namespace}
      credentials: {k: {vault: {path: "s/{claims.team}", field: f}}} | {claim.NAME}
      credentials: {k: {vault: {path: "s/{spiffe.1}-{spiffe.2}", field: f}}} | run together
      credentials: {k: {vault: {path: s/t, field: f, parameters: {a: "{client}_{claim.a}"}}}} | run together
      credentials: {k: {vault: {path: s/t, field: f, parameters: {a: "{spiffe.0}"}}}} | unknown variable
      credentials: {k: {file: "{claim.sub}"}} | only Vault paths
      credentials: {k: {vault: {path: s/../t, field: f}}} | dot segment
      credentials: {k: {vault: {path: s/t, field: f, method: GET, parameters: {a: b}}}} | sent with POST
      credentials: {k: {vault: {path: s/t, field: f, parameters: {a: "{pod}"}}}} | unknown variable
      credentials: {k: {vault: {path: s/t, field: f, parameters: {a: "{template}"}}}} | as well as
      credentials: {k: {file: a, inject: {header: Host}}} | cannot carry
      credentials: {k: {file: a, inject: {header: x, format: y}}} | {secret} once
      credentials: {k: {file: a, inject: basic}} | {basic: USER}
      """)
  void mistakeGetsOneLineWithItsMend(String body, String mend) {
    assertThatThrownBy(() -> policy(body))
        .message()
        .startsWith("p.yaml:2: ")
        .contains(mend)
        .hasLineCount(1);
  }

  @Test
  void readsEveryFormOfInjection() throws Exception {
    Policy policy =
        policy(
            """
        allow: [{host: a.test, private: [0.0.0.0/0, "::/0"]}]
        credentials:
          a: {vault: {path: "s/{namespace}/{template}", field: f}, inject: bearer}
          b: {file: key.txt, inject: {header: x-key, format: "<{secret}>"}}
          c: {fromEnv: C, inject: {basic: git}}
          d: {fromEnv: D, inject: {query: key}}
        """);
    assertThat(policy.credentials())
        .extracting(Credential::injection)
        .containsExactly(
            Injection.Headers.of("Authorization", "Bearer ", ""),
            Injection.Headers.of("x-key", "<", ">"),
            new Injection.Basic("git"),
            new Injection.Query("key"));
  }

  @Test
  void folderLoadsWholeOrNotAtAll() throws Exception {
    assertThatThrownBy(() -> PolicyLoader.load(folder)).hasMessageContaining("holds no policy");
    Files.writeString(folder.resolve("a.yaml"), "version: 1\n");
    Files.writeString(folder.resolve("b.yml"), "version: 1\n");
    Files.writeString(folder.resolve(".a.yaml"), "[");
    Files.writeString(folder.resolve("README.md"), "[");
    assertThat(PolicyLoader.load(folder).all()).extracting(Policy::name).containsExactly("a", "b");
    assertThat(PolicyLoader.load(folder).find(null)).isNull();

    Files.writeString(folder.resolve("c.yaml"), "version: 1\nname: a\n");
    assertThatThrownBy(() -> PolicyLoader.load(folder))
        .hasMessageContainingAll("c.yaml:2:", "also named");
  }

  @Test
  void shippedExamplesLoad() throws Exception {
    assertThat(PolicyLoader.load(Path.of("../policies")).find("coding-agent")).isNotNull();
  }

  @Test
  void variablesThatRunTogetherAreRefused() {
    assertThatThrownBy(
            () ->
                Policies.policy(
                    "credentials: {c: {vault: {path: 'kv/{namespace}-{template}', field: f}, inject: bearer}}"))
        .hasMessageContaining("put / or _ between them");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "allow: [{host: a.test, tunnel: true, methods: [GET]}]",
        "allow: [{host: a.test, tunnel: true, git: {push: []}}]",
        "allow: [{host: '*.a.test', tunnel: true}]\ndeny: [{host: b.a.test, paths: [/x]}]",
        "allow: [{host: 'b.a.test:22', tunnel: true}]\ndeny: [{host: '*.test', methods: [PUT]}]"
      })
  void tunnelThatWouldHideARequestFromARuleDoesNotLoad(String policy) {
    assertThatThrownBy(() -> Policies.policy(policy)).hasMessageContaining("hide");
  }

  @Test
  void problemsDoNotQuoteAPastedSecret() {
    String random = "9f8e7d6c5b4a39281706f5e4";
    for (String body :
        List.of(
            "allow: [{host: a.test, credential: ya29.%s}]",
            "allow: ['https://me:%s@a.test']",
            "credentials: {key: {fromEnv: KEY, inject: v1.%s}}",
            "ghp_%s: 1")) {
      assertThatThrownBy(() -> Policies.policy(body.formatted(random)))
          .hasMessageContainingAll("p.yaml:2", "[hidden]")
          .hasMessageNotContaining("9f8e7d");
    }
  }
}
