package dev.postern.tools.policy.lint;

import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CheckTest {
  private static final Instant NOW = Instant.parse("2026-06-01T12:00:00Z");
  private static final String TOKEN = "ghp_" + "a1B2c3".repeat(6);
  private static final String KEY = "credentials: {key: {fromEnv: KEY}}\n";

  @TempDir Path folder;

  @Test
  void usualPolicyPassesStrictly() throws IOException {
    Check check =
        check(
            """
            allow:
              - docs.python.org
              - "*.readthedocs.io"
              - {name: api, host: api.github.com, methods: [GET, POST], paths: [/repos/acme/**], credential: github}
              - {host: github.com, paths: [/acme/**], credential: github-git, git: {push: [refs/heads/agent/**]}}
              - {preset: npm, host: npm.corp.example, private: [10.20.0.0/16]}
              - {host: "db.vendor.example:5432", expires: 2026-06-01}
            deny:
              - {host: api.github.com, paths: [/repos/*/*/keys/**]}
            credentials:
              github:
                vault: {path: "secret/agents/{namespace}/github", field: token}
                placeholderEnv: GITHUB_ENTERPRISE_TOKEN_2
              github-git: {file: /var/run/secrets/authentication2/token, inject: {basic: x-access-token}}
            tests:
              - {request: "GET https://api.github.com/repos/acme/app", expect: allow, credential: github, rule: api}
              - {request: "GET https://docs.python.org", expect: allow, credential: none}
              - {request: "DELETE https://api.github.com/repos/acme/app", expect: deny, reason: method_not_allowed}
              - {request: "GET https://docs.python.org/a%00", expect: deny, reason: bad_request}
            """);

    assertThat(codes(check)).containsExactly("4 shared-wildcard");
    assertThat(check.passes(true)).isTrue();
    assertThat(check.tests()).isEqualTo(4);
  }

  @Test
  void eachUnmetExpectationFailsEvenInAuditMode() throws IOException {
    Check check =
        check(
            """
            mode: audit
            allow: [{name: api, host: a.test, credential: key}]
            tests:
              - {request: "GET https://a.test/?k=hush", expect: deny}
              - {request: "GET https://b.test/", expect: allow}
              - {request: "GET https://a.test/", expect: allow, credential: none}
              - {request: "GET https://a.test/", expect: allow, rule: other}
              - {request: "GET http://a.test/", expect: deny, reason: host_not_allowed}
              - {request: "GET https://b.test/", expect: deny} # passes
              - {request: "GET https://b.test/", expect: allow} # lint: ignore failed-test
            """
                + KEY);

    assertThat(codes(check))
        .containsExactly(
            "5 failed-test",
            "6 failed-test",
            "7 failed-test",
            "8 failed-test",
            "9 failed-test",
            "11 failed-test");
    assertThat(CheckFormat.TEXT.render(check, false))
        .contains("expected deny, but it is allowed by rule \"api\" on line 3")
        .doesNotContain("hush");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{request: a.test, expect: allow}",
        "{request: GET a.test, expect: deny}",
        "{request: 'GET https://a.test'}",
        "{request: 'GET https://a.test', expect: allow, reason: bad_request}",
        "{request: 'GET https://a.test', expect: deny, reason: nope}",
        "{request: 'GET https://a.test', expect: deny, credential: key}",
        "{request: 'GET https://a.test', expect: allow, credential: kye}"
      })
  void impossibleTestDoesNotLoad(String test) throws IOException {
    assertThat(codes(check("tests: [" + test + "]\n" + KEY))).containsExactly("2 invalid");
  }

  @Test
  void badFilesHideNothingInOthers() throws IOException {
    Files.writeString(folder.resolve("a.yaml"), "version: 1\nalow: []\nmode: x\n");
    Files.writeString(folder.resolve("b.yaml"), "version: 1\n" + KEY);

    Check check = Check.of(List.of(folder, folder.resolve("gone.yaml")), null, NOW);

    assertThat(codes(check))
        .containsExactly("2 invalid", "3 invalid", "2 unused-credential", "0 invalid");
  }

  @ParameterizedTest
  @CsvSource({
    "com, true",
    "co.uk, true",
    "github.io, true",
    "workers.dev, true",
    "amazonaws.com, true",
    "s3.amazonaws.com, true",
    "eu-west-1.amazonaws.com, true",
    "blob.core.windows.net, true",
    "example.com, false",
    "acme.github.io, false",
    "corp.example, false",
    "acme.s3.amazonaws.com, false"
  })
  void wildcardOverManyOwnersWarns(String name, boolean warns) throws IOException {
    Check check = check("allow: ['*." + name + "']\n");

    assertThat(check.passes(true)).isEqualTo(!warns);
    assertThat(check.passes(false)).isTrue();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a.test | {host: a.test, methods: GET} | shadowed-rule
          {host: "*.a.test"} | x.y.a.test:443 | shadowed-rule
          {host: "*.a.test"} | a.test |
          a.test | a.test:8443 |
          a.test:443 | a.test |
          {host: a.test, methods: GET} | a.test |
          {host: a.test, paths: /a/**} | {host: a.test, paths: [/a, /a/*/b/**]} | shadowed-rule
          {host: a.test, paths: /a/**} | {host: a.test, paths: [/a, /b]} |
          {host: a.test, paths: /*/x*z} | {host: a.test, paths: /a/xy*yz} | shadowed-rule
          {host: a.test, paths: /x*x} | {host: a.test, paths: /x} |
          {host: a.test, paths: /a/*} | {host: a.test, paths: /a/**} |
          {host: a.test, paths: /a/*} | {host: a.test, paths: /a/b%2fc} |
          a.test | {preset: npm, host: a.test} | shadowed-rule
          b.test | {host: a.test, expires: 2026-05-31} | expired-rule
          b.test | {host: "*.a.test", credential: key} | wildcard-credential
          {host: a.test, paths: /a, credential: key} | a.test |
          {host: x.a.test, paths: /a, credential: key} | {host: "*.a.test"} |
          {host: x.a.test, credential: key} | {host: "*.a.test"} |
          {host: a.test, paths: /a, credential: key} | a.test:8443 |
          {host: a.test, credential: key} | {host: a.test, paths: /a} | shadowed-rule
          {host: a.test, tunnel: true} | {host: a.test, paths: /a} | shadowed-rule
          {host: "a.test:443", tunnel: true} | {host: a.test, paths: /a} | shadowed-rule
          {host: a.test, methods: GET} | {host: a.test, tunnel: true} | shadowed-rule
          {host: x.a.test, methods: GET} | {host: "a.test:22", tunnel: true} |
          {host: x.a.test, paths: /a, credential: key} | {host: "*.a.test", tunnel: true} | foreign-keys
          {host: a.test, paths: /a/**, git: {push: []}} | a.test | unchecked-push
          {host: a.test, paths: /a/**, git: {push: []}} | {host: a.test, methods: GET} |
          """)
  void secondRuleIsJudgedBesideTheFirst(String first, String second, String code)
      throws IOException {
    String rules = "allow:\n  - " + first + "\n  - " + second + "\n";

    assertThat(codes(check(rules + (rules.contains("key") ? KEY : ""))))
        .isEqualTo(code == null ? List.of() : List.of("4 " + code));
  }

  @Test
  void rulesShadowTogetherWithDenyRules() throws IOException {
    Check check =
        check(
            """
            allow:
              - {host: a.test, methods: GET}
              - {host: a.test, methods: [GET, PUT]}
            deny: [{host: a.test, methods: PUT}]
            """);

    assertThat(codes(check)).containsExactly("4 shadowed-rule");
    assertThat(check.findings().get(0).message()).contains("on line 3 and deny rule", "on line 5");
  }

  @Test
  void parameterCopiedFromAnApiReferenceIsNoWildcard() throws IOException {
    Check check =
        check(
            """
            allow:
              - {host: a.test, paths: ["/users/<id>"]}
              - {host: b.test, paths: ["/models/*:generate", "/a:b"]}
            deny:
              - {host: b.test, paths: ["/repos/:owner/keys"]}
            """);

    assertThat(codes(check)).containsExactly("3 literal-parameter", "6 literal-parameter");
  }

  @Test
  void commentAcceptsOneWarningOnOneRule() throws IOException {
    Check check =
        check(
            """
            allow:
              # lint: ignore shared-wildcard
              - "*.github.io"
              - "*.pages.dev" # lint: ignore shared-wildcard
              - "*.workers.dev" # lint: ignore expired-rule
            """);

    assertThat(codes(check)).containsExactly("6 shared-wildcard");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "# was TOKEN",
        "allow: [{host: a.test, credential: TOKEN}]",
        "allow: [{host: a.test, credential: 9f8e7d6c5b4a39281706f5e4}]",
        "allow: ['https://me:9f8e7d@a.test']",
        "allow: [{host: TOKEN.test, expires: 2020-01-01}]",
        "credentials: {key: {fromEnv: TOKEN}}",
        "credentials: {key: {fromEnv: KEY, inject: Bearer TOKEN}}"
      })
  void pastedSecretIsReportedAndNeverShown(String line) throws IOException {
    Check check = check(line.replace("TOKEN", TOKEN) + "\n");

    assertThat(codes(check)).contains("2 pasted-secret");
    for (CheckFormat format : CheckFormat.values()) {
      assertThat(format.render(check, false).toLowerCase(Locale.ROOT))
          .doesNotContain("a1b2c3", "9f8e7d");
    }
  }

  @Test
  void pastedSecretIsFoundInUtf16() throws IOException {
    Files.writeString(folder.resolve("p.yaml"), "version: 1\r\n# " + TOKEN + "\r\n", UTF_16);

    assertThat(codes(Check.of(List.of(folder), null, NOW))).containsExactly("2 pasted-secret");
  }

  @Test
  void fileNameCannotStartAWorkflowCommand() throws IOException {
    Files.writeString(folder.resolve("a,b\n::stop.yaml"), "version: 1\nmode: 5%0A\n");

    assertThat(CheckFormat.GITHUB.render(Check.of(List.of(folder), null, NOW), false).lines())
        .hasSize(2)
        .first()
        .asString()
        .startsWith("::error file=" + folder + "/a%2Cb%0A%3A%3Astop.yaml,line=2,title=invalid::")
        .contains("5%250A");
  }

  @Test
  void oneShadowedRuleIsFoundAmongTenThousand() throws IOException {
    StringBuilder rules = new StringBuilder("allow:\n");
    for (int i = 0; i < 10_000; i++) {
      rules.append("  - {host: a.test, paths: /repos/*/r").append(i).append("/**}\n");
    }

    assertThat(codes(check(rules + "  - {host: a.test, paths: /repos/x/r77}\n")))
        .containsExactly("10003 shadowed-rule");
  }

  private Check check(String body) throws IOException {
    return Check.of(
        List.of(Files.writeString(folder.resolve("p.yaml"), "version: 1\n" + body)), null, NOW);
  }

  private static List<String> codes(Check check) {
    return check.findings().stream().map(one -> one.location().line() + " " + one.code()).toList();
  }

  @Test
  void aGitHubTokenThatIsNotNarrowedIsWarnedOf() throws Exception {
    Path file =
        Files.writeString(
            folder.resolve("p.yaml"),
            """
            version: 1
            allow: [{host: a.test, credential: wide}, {host: b.test, credential: narrow}]
            credentials:
              wide: {githubApp: &app {appId: 7, installationId: 42, privateKey: {file: a}, repositories: app}}
              narrow: {githubApp: {<<: *app, permissions: {contents: read}}}
            """);

    assertThat(codes(Check.of(List.of(file), null, NOW))).containsExactly("4 wide-token");
  }
}
