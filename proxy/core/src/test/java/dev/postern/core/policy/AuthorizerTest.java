package dev.postern.core.policy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.net.Authority;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each key of a rule, against a reload under an open request and under an open tunnel. */
class AuthorizerTest {
  private static final Instant NOW = Instant.parse("2027-01-01T00:00:00Z");
  private static final String CREDENTIALS =
      "credentials: {key: {fromEnv: A}, same: {fromEnv: A}, other: {fromEnv: B}}\n";

  /** The request is a push of 100 bytes so far. In a row with "foreign", it brings a cookie. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          name: r                           | name: s                                    | s
          name: r                           | name: r, methods: POST                     | r
          name: r                           | name: r, methods: GET                      | method_not_allowed
          name: r                           | name: r, paths: /repo/**                   | r
          name: r                           | name: r, paths: /other/**                  | path_not_allowed
          name: r                           | name: r, credential: key                   | r
          credential: key                   | name: r, credential: same                  | r
          credential: key                   | name: r, credential: other                 | denied_by_rule
          credential: key                   | name: r                                    | denied_by_rule
          credential: key, foreign: strip   | name: r, credential: key, foreign: keep    | r
          credential: key, foreign: keep    | credential: key, foreign: deny             | foreign_credential
          credential: key, foreign: keep    | credential: key, foreign: strip            | foreign_credential
          foreign: {mode: strip, allow: header:cookie} | foreign: strip                  | foreign_credential
          name: r                           | foreign: deny                              | foreign_credential
          name: r                           | name: r, expires: 2027-01-01               | r
          name: r                           | expires: 2026-12-31                        | rule_expired
          name: r                           | name: r, rate: 1/h                         | r
          name: r                           | name: r, maxUpload: 100                    | r
          name: r                           | maxUpload: 99                              | upload_too_large
          git: {push: refs/heads/a}         | name: r, git: {push: refs/heads/a}         | r
          git: {push: refs/heads/a}         | git: {push: refs/heads/b}                  | git_ref_not_allowed
          name: r                           | git: {push: []}                            | git_ref_not_allowed
          name: r                           | name: r, tunnel: true                      | r
          """)
  void openRequest(String before, String after, String outcome) throws Exception {
    RequestFacts facts = push((before + after).contains("foreign"));
    Decision given = Authorizer.authorize(rule(before), facts, NOW);
    Policy reloaded = rule(after);

    Decision decision = Authorizer.reauthorize(given, reloaded, facts, NOW);

    assertThat(given.isDenied()).isFalse();
    assertThat(Policies.outcome(decision)).isEqualTo(outcome);
    assertThat(decision.policy().hash()).isEqualTo(reloaded.hash());
  }

  /** The tunnel has carried 100 bytes. A tunnel's rule cannot have the keys that read requests. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          name: s, tunnel: true                        | s
          name: r                                      | host_not_allowed
          name: r, methods: GET                        | host_not_allowed
          name: r, paths: /a                           | host_not_allowed
          name: r, credential: key                     | host_not_allowed
          name: r, foreign: deny                       | host_not_allowed
          name: r, git: {push: []}                     | host_not_allowed
          name: r, tunnel: true, expires: 2027-01-01   | r
          name: r, tunnel: true, expires: 2026-12-31   | rule_expired
          name: r, tunnel: true, rate: 1/h             | r
          name: r, tunnel: true, maxUpload: 100        | r
          name: r, tunnel: true, maxUpload: 99         | upload_too_large
          """)
  void openTunnel(String after, String outcome) throws Exception {
    Decision decision = Authorizer.reauthorizeTunnel(rule(after), target(443), 100, NOW);

    assertThat(Policies.outcome(decision)).isEqualTo(outcome);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          allow: b.test                                              | host_not_allowed |
          allow: 'a.test:8443'                                       | host_not_allowed |
          allow: {host: a.test, tunnel: true}\\ndeny: {host: a.test, name: ban} | denied_by_rule | ban
          """)
  void hostThatIsTakenAwayEndsBoth(String after, String outcome, String rule) throws Exception {
    Policy reloaded = Policies.policy(after.replace("\\n", "\n"));
    Decision given = Authorizer.authorize(rule("name: r"), push(false), NOW);

    for (Decision decision :
        List.of(
            Authorizer.reauthorize(given, reloaded, push(false), NOW),
            Authorizer.reauthorizeTunnel(reloaded, target(443), 0, NOW))) {
      assertThat(Policies.outcome(decision)).isEqualTo(outcome);
      assertThat(decision.ruleName()).isEqualTo(rule);
    }
  }

  @Test
  void auditModeKeepsAnUnlistedRequestOpenButNoTunnel() throws Exception {
    Policy reloaded = Policies.policy("mode: audit\nallow: b.test");
    Decision given = Authorizer.authorize(rule("name: r"), push(false), NOW);

    assertThat(Authorizer.reauthorize(given, reloaded, push(false), NOW).isDenied()).isFalse();
    assertThat(Authorizer.reauthorizeTunnel(reloaded, target(443), 0, NOW).isDenied()).isTrue();
  }

  @Test
  void connectionIsDeniedOnlyIfEveryRequestInsideWouldBe() throws Exception {
    Policy policy = Policies.policy("allow: 'a.test:8443'\ndeny: {host: a.test, methods: GET}");

    assertThat(Authorizer.authorizeConnection(policy, target(8443), List.of(), NOW).isDenied())
        .isFalse();
    assertThat(Authorizer.authorizeConnection(policy, target(22), List.of(), NOW).isDenied())
        .isTrue();
  }

  @Test
  void typedUrlIsDecidedAsTheProxyWouldDecideIt() throws Exception {
    Policy policy =
        Policies.policy(CREDENTIALS + "allow: [{host: a.test, credential: key}, 10.0.0.1]");

    assertThat(outcomeOf(policy, "https://a.test/cache?key=a")).isEqualTo("foreign_credential");
    assertThat(outcomeOf(policy, "https://10.0.0.1/")).isEqualTo("private_address");
    assertThat(outcomeOf(policy, "a.test")).isEqualTo("bad_request");
  }

  private static String outcomeOf(Policy policy, String url) {
    return Policies.outcome(Authorizer.authorizeUrl(policy, "DELETE", url, NOW));
  }

  private static Policy rule(String keys) throws Exception {
    return Policies.policy(CREDENTIALS + "allow: {host: a.test, " + keys + "}");
  }

  private static Authority target(int port) throws Exception {
    return Authority.parse("a.test", port);
  }

  private static RequestFacts push(boolean withCookie) throws Exception {
    BroughtKeys keys = new BroughtKeys(withCookie ? List.of("header:cookie") : List.of(), false);
    return new RequestFacts(
        Request.of("POST", "https://a.test/repo/git-receive-pack"),
        List.of(),
        null,
        guard -> keys,
        () -> PushShape.PUSH,
        List.of(),
        List.of(),
        100);
  }
}
