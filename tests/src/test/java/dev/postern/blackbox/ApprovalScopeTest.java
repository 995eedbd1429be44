package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Control;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** No request gets round a rule that asks, and a yes covers no more than was shown. */
class ApprovalScopeTest {
  static final String PUSH = "Content-Type: application/x-git-receive-pack-request";
  static final String COMMANDS =
      "0063" + "0".repeat(40) + " " + "1".repeat(40) + " refs/heads/ab0000";
  static final String CALL =
      "{\"jsonrpc\":\"2.0\",\"id\":%d,\"method\":\"tools/call\",\"params\":{%s}}";

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);

  /** Nobody answers this one in time. */
  static final Postern hasty = setup().limit("askTimeout", "100ms").start();

  static Setup setup() {
    return lab.postern(
        """
        allow:
          - {%s, paths: [/deploy/**], ask: true}
          - {%1$s, paths: [/mcp], mcp: {tools: [{name: delete, ask: true}]}}
          - {%1$s, paths: [/mcp/wide], mcp: {tools: [{name: deploy, arguments: {env: prod}, ask: true}, deploy, {name: 'delete_*', ask: true}, '*']}}
          - {%1$s, paths: [/forge/**], maxUpload: 2000, git: {push: [refs/heads/**]}, ask: true}
        """,
        api.rule());
  }

  @Test
  void onlyGitsOwnFormsAreExempt() {
    Sandbox sandbox = hasty.sandbox();
    assertThat(sandbox.get(api, "/forge/a.git/info/refs?service=git-receive-pack").outcome())
        .isEqualTo("200");
    assertThat(sandbox.post(api, "/forge/a.git/git-receive-pack", "0000", PUSH).outcome())
        .isEqualTo("200");

    sandbox.get(api, "/forge/ruse/info/refs?service=git-upload-pack&x=git-receive-pack");
    sandbox.post(api, "/forge/ruse?x=git-receive-pack", "0000", PUSH);
    sandbox.post(api, "/forge/ruse;/git-receive-pack", "0000", PUSH);
    sandbox.post(api, "/forge/ruse", "0000", "Content-Type: text/plain; a=git-receive-pack");

    assertThat(hasty.control().list("approvals"))
        .filteredOn(held -> held.toString().contains("ruse"))
        .hasSize(4);
    assertThat(api.targets()).noneMatch(target -> target.contains("ruse"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"/deploy/dressed", "/deploy/git-receive-pack"})
  void withoutGitABodyDressedAsAPushIsShownAndBoundWhole(String path) {
    hasty.sandbox().post(api, path, COMMANDS + "harmless", PUSH);
    JsonNode pending = hasty.control().pending(path, false);
    hasty.control().approve(pending);

    hasty.sandbox().post(api, path, COMMANDS + "mischief", PUSH);

    assertThat(pending.get("body").asText()).endsWith("harmless");
    assertThat(api.targets()).doesNotContain(path);
    assertThat(hasty.sandbox().post(api, path, COMMANDS + "harmless", PUSH).outcome())
        .isEqualTo("200");
  }

  @Test
  void repeatMayChangeItsIdsAndNothingElse() {
    Sandbox sandbox = hasty.sandbox();
    String parameters = "\"name\":\"delete\",\"_meta\":{\"progressToken\":%s,\"dryRun\":%s}";
    sandbox.post(
        api, "/mcp?again", CALL.formatted(1, parameters.formatted(1, true)), "X-Request-Id: 1");
    hasty.control().approve(hasty.control().pending("/mcp?again", false));
    String same = CALL.formatted(22, parameters.formatted(22, true));

    sandbox.post(
        api, "/mcp?again", CALL.formatted(1, parameters.formatted(1, false)), "X-Request-Id: 1");
    sandbox.post(
        api,
        "/mcp?again",
        CALL.formatted(1, parameters.formatted('"' + "x".repeat(600) + '"', true)),
        "X-Request-Id: 1");
    sandbox.post(api, "/mcp?again", same, "X-Request-Id: " + "x".repeat(600));
    sandbox.post(api, "/mcp?again", same, "X-Request-Id: 1", "Baggage: more");

    assertThat(api.targets()).doesNotContain("/mcp?again");
    assertThat(sandbox.post(api, "/mcp?again", same, "X-Request-Id: 2").outcome()).isEqualTo("200");
    assertThat(
            sandbox
                .tunnel(api, HTTP_2)
                .begin("POST", "/deploy/trailed")
                .write("a")
                .end("X-Force: yes")
                .reply()
                .outcome())
        .isEqualTo("400 bad_request");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      deploy   | "env":"test"  | false
      other    | "env":"prod"  | false
      deploy   | "env":"prod"  | true
      deploy   | "env":"Prod " | true
      deploy   | "Env":"prod"  | true
      Delete_x | "a":1         | true
      """)
  void noOtherSpellingOfACallReachesALaterEntry(String tool, String argument, boolean asked) {
    Reply reply =
        hasty
            .sandbox()
            .post(
                api,
                "/mcp/wide",
                CALL.formatted(1, "\"name\":\"%s\",\"arguments\":{%s}".formatted(tool, argument)));

    assertThat(reply.header("Postern-Reason")).isEqualTo(asked ? "approval_pending" : null);
  }

  @Test
  void sandboxCannotWithdrawItsOwnQuestion() {
    Postern patient = setup().start();
    Control control = patient.control();
    Exchange push =
        patient
            .sandbox()
            .tunnel(api, HTTP_2)
            .begin("POST", "/forge/w/git-receive-pack", PUSH)
            .write(COMMANDS);
    control.pending("/forge/w/git-receive-pack", true);

    assertThat(push.write("x".repeat(3000)).reply().outcome()).isEqualTo("413 upload_too_large");

    control.reject(control.pending("/forge/w/git-receive-pack", false), "no");
  }
}
