package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Steps;
import dev.postern.kit.Wire;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Requests and tunnels are decided alike, and a record names one revision of the policy. */
class LiveDecisionTest {
  @RegisterExtension static final Lab lab = new Lab();

  static final Origin api = lab.origin("api.test", HTTP_1);
  static final Origin cut = lab.plainOrigin("cut.test");
  static final Origin renamed = lab.plainOrigin("renamed.test");
  static final Postern postern =
      lab.postern("allow: a.test").env("KEY", "api-key-0123456789").start();

  @Test
  void tunnelThatADenyRuleCutsIsRecordedUnderThatRule() {
    postern.reload("allow: {name: open, %s, tunnel: true}", cut.rule());
    Wire tunnel = postern.sandbox().connected(cut);

    JsonNode revision =
        postern.reload(
            "allow: {name: open, %s, tunnel: true}\ndeny: {name: ban, host: cut.test}", cut.rule());

    assertThat(tunnel.untilClosed()).isEmpty();
    assertThat(ruleAndHash(tunnelTo(cut))).containsExactly("ban", hash(revision));
  }

  @Test
  void tunnelWhoseRuleIsRenamedKeepsTheRevisionThatAllowedIt() {
    JsonNode revision = postern.reload("allow: {name: old, %s, tunnel: true}", renamed.rule());
    Wire tunnel = postern.sandbox().connected(renamed);

    postern.reload("allow: {name: new, %s, tunnel: true}", renamed.rule());
    assertThat(tunnel.send(postern.sandbox().head("GET", "/", renamed)).reply().body())
        .isEqualTo("ok");
    tunnel.close();

    assertThat(ruleAndHash(tunnelTo(renamed))).containsExactly("old", hash(revision));
  }

  @Test
  void requestThatLosesItsCredentialIsRecordedUnderTheRevisionThatWithdrewIt() {
    postern.reload(
        "allow: {name: keyed, %s, credential: key}\ncredentials: {key: {fromEnv: KEY}}",
        api.rule());
    var held = api.holds("/held");
    Exchange request = postern.sandbox().tunnel(api, HTTP_1).send("GET", "/held");
    held.join();

    JsonNode revision = postern.reload("allow: {name: bare, %s}", api.rule());

    assertThat(request.reply().outcome()).isEqualTo("403 denied_by_rule");
    assertThat(ruleAndHash(postern.audit().request("/held")))
        .containsExactly("bare", hash(revision));
  }

  @Test
  void socksLetsInAHostWhoseGetIsDenied() {
    postern.reload("allow: {%s}\ndeny: {host: api.test, methods: GET}", api.rule());

    String body =
        lab.command("curl", "-sS", "-x", "socks5h://127.0.0.1:" + postern.port(), "-d", "x")
            .with("--cacert", postern.sandbox().caFile(), api.url("/"))
            .output();

    assertThat(body).isEqualTo("ok");
  }

  private static JsonNode tunnelTo(Origin origin) {
    return Steps.eventually()
        .until(
            () ->
                postern.audit().events("request").stream()
                    .filter(record -> record.path("host").asText().equals(origin.host()))
                    .toList(),
            records -> !records.isEmpty())
        .get(0);
  }

  private static List<String> ruleAndHash(JsonNode record) {
    return List.of(record.path("rule").asText(), hash(record));
  }

  private static String hash(JsonNode record) {
    return record.path("policy_hash").asText();
  }
}
