package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.SubstrateControl;
import dev.postern.kit.SubstrateControl.State;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Postern as Substrate's gateway, which asks the control service about each actor. */
class SubstrateGatewayTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final SubstrateControl control = SubstrateControl.start(lab);

  /** Its pattern is too wide, and would match an actor's own id. */
  static final Postern postern =
      lab.postern(
              """
              credentials: {key: {fromEnv: KEY, inject: bearer}}
              allow: [{%s, credential: key}, {host: '127.0.0.1:%d', private: [127.0.0.1/32]}]
              """,
              api.rule(), control.port())
          .env("KEY", "api-key-0123456789")
          .config("substrate", control.yaml())
          .config(
              "listenTls",
              "{address: 127.0.0.1:0, cert: '%1$s', key: '%1$s', clientCa: '%2$s'}"
                  .formatted(lab.ca().issue("127.0.0.1").bundle(lab), lab.ca().certificateFile()))
          .config(
              "clients",
              "[{name: actors, policy: test, destination: sni, spiffe: 'spiffe://ate.test/*/*/*'}, {name: local, policy: test, cidr: 127.0.0.1}]")
          .start();

  @Test
  void actorIsServedOnlyWhileItRuns() {
    control.set("team", "a1", State.RESUMING);
    assertThat(call("worker-for-actor/team/a1")).isEqualTo("ok 200");
    assertThat(api.lastRequest().header("Authorization")).isEqualTo("Bearer api-key-0123456789");

    control.set("team", "a1", State.SUSPENDED);
    eventually().until(() -> call("worker-for-actor/team/a1").equals(" 403"));
    eventually()
        .until(
            () ->
                postern.audit().events("request").stream()
                    .anyMatch(
                        one ->
                            one.path("reason").asText().equals("unknown_client")
                                && one.at("/client/name").asText().endsWith("team/a1")));

    control.set("team", "a1", State.RUNNING);
    assertThat(call("worker-for-actor/team/a1")).isEqualTo("ok 200");
  }

  @Test
  void actorsOwnIdAndAnUnknownActorAreRefused() {
    control.set("team", "a2", State.RUNNING);

    assertThat(call("actor/team/a2")).isEqualTo(" 403");
    assertThat(call("worker-for-actor/team/nobody")).isEqualTo(" 403");
  }

  @Test
  void noRuleReachesTheControlService() {
    assertThat(postern.sandbox().get(lab.site("127.0.0.1", control.port()), "/").outcome())
        .isEqualTo("403 private_address");
  }

  private static String call(String path) {
    Path bundle = lab.ca().issueSvid(Duration.ofHours(1), "spiffe://ate.test/" + path).bundle(lab);
    return lab.command("curl", "-q", "-s", "-w", " %{http_connect}", "--proxy-cert", bundle)
        .with("-x", "https://127.0.0.1:" + postern.port("TLS"), "--connect-to", "::127.0.0.77:")
        .with(
            "--proxy-cacert", lab.ca().certificateFile(), "--cacert", postern.file("state/ca.crt"))
        .with(api.url("/"))
        .run()
        .stdout();
  }
}
