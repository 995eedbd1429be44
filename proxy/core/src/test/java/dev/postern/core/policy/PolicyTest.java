package dev.postern.core.policy;

import static dev.postern.core.policy.Policies.decide;
import static dev.postern.core.policy.Policies.outcome;
import static dev.postern.core.policy.Policies.policy;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PolicyTest {
  private static final String RULES =
      """
      allow:
        - {name: wiki-read, host: "*.wiki.test", methods: GET}
        - {name: wiki-post, host: en.wiki.test, methods: [GET, POST]}
        - {name: api, host: api.test, methods: [GET, POST], paths: [/repos/acme/**], credential: key}
        - {name: api-put, host: api.test, methods: [PUT, DELETE], paths: [/repos/acme/**]}
        - {name: model, host: model.test, credential: key}
        - docs.test
        - guarded.test
        - bad.test:8443
        - "[2001:db8::1]:8443"
      deny:
        - {host: api.test, paths: [/repos/*/*/keys/**], reason: Keys last.}
        - {host: docs.test, methods: [DELETE]}
        - {host: guarded.test, paths: [/admin]}
        - bad.test
      credentials:
        key: {fromEnv: KEY}
      """;

  @ParameterizedTest
  @CsvSource({
    "GET, https://DOCS.test./, , docs.test",
    "GET, http://docs.test/, , docs.test",
    "GET, https://docs.test:8443/, , host_not_allowed",
    "GET, https://a.docs.test/, , host_not_allowed",
    "GET, https://a.b.wiki.test/, , wiki-read",
    "GET, https://wiki.test/, , host_not_allowed",
    "GET, https://xwiki.test/, , host_not_allowed",
    "GET, https://en.wiki.test/, , wiki-read",
    "POST, https://en.wiki.test/, , wiki-post",
    "GET, https://[2001:db8:0::1]:8443/, , [2001:db8::1]:8443",
    "GET, https://bad.test:8443/, , denied_by_rule",
    "GET, https://api.test/repos/acme/a, , api",
    "get, https://api.test/repos/acme/a, , method_not_allowed",
    "GET, https://api.test/user, , path_not_allowed",
    "GET, https://api.test/repos/acme/a/KEYS/, , denied_by_rule",
    "delete, https://docs.test/, , denied_by_rule",
    "GET, http://api.test/repos/acme/a, , cleartext_credential",
    "TRACE, https://model.test/, , method_not_allowed",
    "CONNECT, https://docs.test/, , method_not_allowed",
    "POST, https://docs.test/, 'GET, delete', denied_by_rule",
    "GET, https://a.wiki.test/, PUT, method_not_allowed",
    "GET, https://en.wiki.test/, POST, wiki-read",
    "POST, https://api.test/repos/acme/a, get, api",
    "POST, https://api.test/repos/acme/a, DELETE, method_not_allowed",
    "POST, https://model.test/, TRACE, method_not_allowed",
    "POST, https://docs.test/, A B C D DELETE, bad_request"
  })
  void decides(String method, String url, String override, String expected) throws Exception {
    String[] overrides = override == null ? new String[0] : new String[] {override};
    assertThat(outcome(decide(policy(RULES), method, url, false, overrides))).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "https://model.test/, path_not_allowed",
    "https://guarded.test/, path_not_allowed",
    "https://docs.test/, docs.test"
  })
  void reroutingIsRefusedWhereItMatters(String url, String expected) throws Exception {
    assertThat(outcome(decide(policy(RULES), "GET", url, true))).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "https://other.test/, would_deny",
    "https://api.test/user, would_deny",
    "https://bad.test/, denied_by_rule",
    "http://model.test/, cleartext_credential",
    "https://model.test/, model"
  })
  void auditModeRelaxesOnlyTheDefault(String url, String expected) throws Exception {
    assertThat(outcome(decide(policy("mode: audit\n" + RULES), "GET", url, false)))
        .isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "PATCH|/repos/acme/a|rule \"api\" allows GET, POST.",
        "GET|/user|rule \"api\" allows /repos/acme/**.",
        "GET|/repos/a/b/keys|denied by rule \"api.test /repos/*/*/keys/**\". Keys last."
      })
  void refusalNamesTheNearestRule(String method, String path, String why) throws Exception {
    Decision deny = decide(policy(RULES), method, "https://api.test" + path, false);
    assertThat(deny.refusal().detail()).isEqualTo(method + " " + path + ": " + why);
  }

  @ParameterizedTest
  @CsvSource({
    "POST, /acme/app/git-receive-pack, , forge",
    "POST, /ACME/app/git-receive-pack, , path_not_allowed",
    "POST, //acme/app/git-receive-pack, , path_not_allowed",
    "POST, /%61cme/app/git-receive-pack, , path_not_allowed",
    "GET, /ACME/app/info/refs, , wide",
    "POST, /ACME/app/git-upload-pack, , wide",
    "POST, /ACME/app/refs;/git-upload-pack, , path_not_allowed",
    "GET, /ACME/app/info/refs, PUT, path_not_allowed",
    "POST, /other/app/git-receive-pack, , wide",
    "GET, /paced/, , path_not_allowed",
    "GET, /paced;a, , path_not_allowed",
    "GET, /OLD, , path_not_allowed",
    "GET, /CURRENT, , wide",
    "GET, /PLAIN, , wide",
    "PUT, /small, , small",
    "put, /small, , method_not_allowed",
    "POST, /small, PUT, method_not_allowed",
    "POST, /small, , wide",
    "GET, /AFTER, , wide"
  })
  void anotherSpellingEscapesNoBounds(String method, String path, String override, String expected)
      throws Exception {
    Policy policy =
        policy(
            """
            allow:
              - {name: forge, host: a.test, paths: [/acme/**], git: {push: [refs/heads/agent/**]}}
              - {name: paced, host: a.test, paths: [/paced], rate: 1/s}
              - {name: small, host: a.test, paths: [/small], methods: [PUT], maxUpload: 16}
              - {name: old, host: a.test, paths: [/old], expires: 1969-12-31}
              - {name: current, host: a.test, paths: [/current], expires: 2999-01-31}
              - {name: plain, host: a.test, paths: [/plain]}
              - {name: elsewhere, host: "a.test:8443", rate: 1/s}
              - {name: wide, host: a.test}
              - {name: after, host: a.test, paths: [/after], rate: 1/s}
            """);
    String[] overrides = override == null ? new String[0] : new String[] {override};
    assertThat(outcome(decide(policy, method, "https://a.test" + path, false, overrides)))
        .isEqualTo(expected);
  }

  @Test
  void auditModeLetsNoSpellingPastBounds() throws Exception {
    Policy policy = policy("mode: audit\nallow: [{host: a.test, paths: [/a/*], rate: 1/s}]\n");

    assertThat(outcome(decide(policy, "GET", "https://a.test/b", false))).isEqualTo("would_deny");
    assertThat(decide(policy, "GET", "https://a.test/A/b", false).refusal())
        .hasMessageContaining("Spell the path exactly");
    assertThat(decide(policy, "GET", "https://a.test/a/b%2Fc", false).refusal())
        .hasMessageContaining("the rule must write them out");
  }

  @ParameterizedTest
  @CsvSource({
    "POST, /push, FOO, method_not_allowed",
    "GET, /later, PUT, method_not_allowed",
    "POST, /keyed, FOO, method_not_allowed",
    "GET, /free, PUT, would_deny"
  })
  void auditModeLetsNoOverridePastWhatHoldsInBothModes(
      String method, String path, String override, String expected) throws Exception {
    Policy policy =
        policy(
            """
            mode: audit
            allow:
              - {host: a.test, methods: POST, paths: /push, git: {push: refs/heads/agent/**}}
              - {host: a.test, methods: GET}
              - {host: a.test, methods: PUT, paths: /later, rate: 1/s}
              - {host: a.test, methods: POST, paths: /keyed, credential: key, foreign: deny}
            credentials: {key: {fromEnv: KEY}}
            """);

    assertThat(outcome(decide(policy, method, "https://a.test" + path, false, override)))
        .isEqualTo(expected);
  }

  @Test
  void tenThousandRulesShareAnAnchorAndKeepTheirLines() throws Exception {
    StringBuilder text = new StringBuilder("allow:\n  - {host: a.test, methods: &read [GET]}\n");
    for (int i = 0; i < 10_000; i++) {
      text.append("  - {host: \"*.h")
          .append(i)
          .append(".test\", methods: *read, paths: [/a/**]}\n");
    }
    Decision allow = decide(policy(text.toString()), "GET", "https://x.h9999.test/a", false);
    assertThat(allow.rule().location()).hasToString("p.yaml:10003");
  }

  @Test
  void builtInPolicyOnlyReads() throws Exception {
    Policy policy = PolicyLoader.builtIn().find(null);
    assertThat(decide(policy, "GET", "https://api.github.com/", false).granted()).isNotNull();
    assertThat(outcome(decide(policy, "POST", "https://api.github.com/", false)))
        .isEqualTo("method_not_allowed");
    assertThat(policy.credentials()).isEmpty();
  }
}
