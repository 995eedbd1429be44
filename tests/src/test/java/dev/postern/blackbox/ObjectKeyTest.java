package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Dot segments and stray percent signs pass as sent, unless a reading could change the rule. */
class ObjectKeyTest {
  private static final String TOKEN = "store-token-0123456789";

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin store = lab.origin("store.test", HTTP_2);
  static final Origin open = lab.origin("open.test", HTTP_1);
  static final Sandbox sandbox =
      lab.postern(
              """
              allow:
                - {%s, paths: [/bucket/small/**], maxUpload: 1, credential: key}
                - {%1$s, methods: [GET], paths: [/bucket/public/**]}
                - {name: bucket, %1$s, paths: [/bucket/**], credential: key}
                - {%s}
              deny: [{host: store.test, paths: [/bucket/secret/**]}]
              credentials: {key: {fromEnv: KEY, inject: bearer}}
              """,
              store.rule(), open.rule())
          .env("KEY", TOKEN)
          .start()
          .sandbox();

  @ParameterizedTest
  @ValueSource(strings = {"./x", "a/../b", "a%2F..%2Fb", "a/%2e%2e/b", "50%-off", "100%"})
  void aKeyArrivesAsSentWithItsCredential(String key) {
    assertThat(sandbox.get(store, "/bucket/" + key).outcome()).isEqualTo("200");
    assertThat(store.lastRequest().target()).isEqualTo("/bucket/" + key);
    assertThat(store.lastRequest().header("Authorization")).isEqualTo("Bearer " + TOKEN);
  }

  @ParameterizedTest
  @ValueSource(strings = {"/./x", "/a/../b", "/../..", "/50%-off"})
  void aHostWithNoRuleAboutPathsTakesThemAll(String path) {
    sandbox.curl("--path-as-is", "--fail", open.url(path)).output();

    assertThat(open.lastRequest().target()).isEqualTo(path);
  }

  @ParameterizedTest
  @CsvSource({
    "/bucket/../other/x, 400 bad_request",
    "/bucket/%ff/../x/y, 400 bad_request",
    "/other/../bucket/x, 400 bad_request",
    "/bucket/a/../secret/x, 400 bad_request",
    "/bucket/./secret/x, 400 bad_request",
    "/bucket/a%2f..%2fsecret/x, 400 bad_request",
    "/bucket/a/../small/x, 400 bad_request",
    "/bucket/./public/x, 400 bad_request",
    "/bucket/public/../x, 400 bad_request",
    "/bucket/secret/./x, 403 denied_by_rule",
    "/bucket/sec%ret/x, 403 denied_by_rule",
    "/bucket/%%37%33ecret/x, 403 denied_by_rule"
  })
  void aPathThatCouldMeetAnotherRuleIsRefused(String path, String outcome) {
    assertThat(sandbox.get(store, path).outcome()).isEqualTo(outcome);
    assertThat(store.targets()).doesNotContain(path);
  }

  @Test
  void theRefusalNamesTheRuleAndTheMend() {
    Reply reply = sandbox.get(store, "/bucket/../x");

    assertThat(reply.body()).contains("rule \"bucket\"", "Send the resolved path.");
  }
}
