package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Command;
import dev.postern.kit.Desk;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Running;
import dev.postern.kit.Tools;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A drafted rule, once pasted, allows its request. Where it would not, none is offered. */
class DraftedRuleTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final String TOKEN = "drafted-token-0123456789";
  static final String HEAD =
      "version: 1\ncredentials: {key: {fromEnv: KEY}, other: {fromEnv: KEY}}\n";
  static final String RULE = "{" + api.rule() + ", paths: [/known], credential: key}";
  static final String OFFER = "add under allow:\n";

  final Desk desk = new Desk(lab);

  @BeforeEach
  void furnish() {
    List.of("bwrap", "curl").forEach(Tools::require);
    desk.config("../postern.yaml", "policy: agent.yaml");
  }

  Command postern(Object... words) {
    return desk.command("tool/bin/postern").with(words).env("KEY", TOKEN);
  }

  Running curl(String allow, Object... arguments) {
    desk.write("../agent.yaml", HEAD + allow);
    return postern("exec", "--config", "../postern.yaml", "curl", "-s").with(arguments).run();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "allow:\n  - %s\n%s",
        "allow:\n- %s\n%s",
        "allow: # rules\r\n\r\n  # the API\r\n    - %s\r\n%s",
        "allow: [\n  %s,\n%s]\n"
      })
  void theRuleOfExecPastesAndCarriesWhatItsHostNeeds(String layout) {
    String summary = curl(layout.formatted(RULE, ""), api.url("/new")).stderr();
    String drafted = summary.substring(summary.indexOf(OFFER) + OFFER.length());

    assertThat(curl(layout.formatted(RULE, drafted), api.url("/new")).stdout()).isEqualTo("ok");
    assertThat(api.lastRequest().header("Authorization")).isEqualTo("Bearer " + TOKEN);
  }

  @Test
  void execOffersNoRuleThatWouldNotApplyOrWouldGuessACredential() {
    String one = "allow:\n- " + RULE + "\n";
    String two = one + "- " + RULE.replace("key", "other").replace("known", "else") + "\n";

    assertThat(
            List.of(
                curl(one, "-H", "X-Original-URL: /a", api.url("/known")),
                curl(one, "-X", "TRACE", api.url("/new")),
                curl(one, "-d", "", api.url("/app.git/git-receive-pack")),
                curl(two, api.url("/new"))))
        .allSatisfy(
            run -> assertThat(run.stderr()).contains("_not_allowed)").doesNotContain(OFFER));
  }

  @Test
  void learnAndTheReportDraftOnlyWhatNeedsNoCredentialOrPrivateRange() {
    curl("allow:\n- " + RULE + "\n", api.url("/new"), "https://public.test/page");
    String log = "../postern/exec/1/audit.jsonl";

    Running with = postern("policy", "learn", "--policy", "../agent.yaml", log).run();
    Running without = postern("policy", "learn", log).run();
    String report = postern("audit", "report", "--out", "-", log).output();

    assertThat(List.of(with.stdout(), without.stdout()))
        .allSatisfy(draft -> assertThat(draft).contains("public.test").doesNotContain("api.test"));
    assertThat(with.stderr()).contains("its host has a credential");
    assertThat(without.stderr()).contains("give their file with --policy");
    assertThat(report).contains("[/page]").doesNotContain("[/new]");
  }
}
