package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Running;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.Steps;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Several teams' policies in one folder, which their authors edit, break and half write. */
class PolicyFolderTest {
  static final String CLIENTS =
      "[{name: a, policy: a, cidr: 127.0.0.2/32}, {name: b, policy: b, cidr: 127.0.0.3/32}]";
  static final String TYPO = "alow: []\n";
  static final String DENY = "deny: [{host: api.test, paths: [/forbidden/**]}]\n";

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final String OPEN = "allow: [{%s}]\n".formatted(api.rule());
  static final Postern lone = lab.postern("").start();

  final Path folder = lab.folder();
  final Setup setup = lab.postern("").config("policy", folder).config("clients", CLIENTS);

  @Test
  void typoInOnePolicyDoesNotStopARevocationInAnother() throws IOException {
    save("a", OPEN);
    save("b", OPEN);
    Postern postern = setup.start();
    var atOrigin = api.holds("/stream");
    Exchange stream = teamB(postern).tunnel(api, HTTP_1).send("GET", "/stream");
    atOrigin.join().respond(200);
    stream.head();

    save("a", TYPO);
    save("b", "");

    eventually().until(() -> teamB(postern).get(api, "/").status() == 403);
    assertThatThrownBy(stream::rest).isInstanceOf(Exchange.CutShort.class);
    assertThat(teamA(postern).get(api, "/").status()).isEqualTo(200);
    awaitGauges(postern, 1, 0);
    eventually().until(() -> postern.audit().events("policy").size() == 4);
    assertThat(postern.audit().events("policy"))
        .extracting(record -> record.path("result").asText() + " " + record.path("policy").asText())
        .containsExactlyInAnyOrder("loaded a", "loaded b", "loaded b", "failed ");

    postern.afterPolicyChange(() -> Files.delete(folder.resolve("b.yaml")));
    postern.afterPolicyChange(() -> Files.delete(folder.resolve("a.yaml")));
    assertThat(teamA(postern).get(api, "/").outcome()).isEqualTo("403 unknown_client");
  }

  @Test
  void proxyStartsBesideABrokenPolicyAndRefusesOnlyItsClients() throws IOException {
    save("a", "allow: [");
    save("b", OPEN);
    Postern postern = setup.start();

    Reply refusal = teamA(postern).get(api, "/");

    assertThat(refusal.outcome()).isEqualTo("403 unknown_client");
    assertThat(refusal.body()).contains("failed to load");
    assertThat(postern.running().stderr()).contains("a.yaml:3");
    assertThat(teamB(postern).get(api, "/").status()).isEqualTo(200);
    assertThat(setup.command("env", "--proxy", "http://127.0.0.1:" + postern.port()).output())
        .contains("HTTPS_PROXY=");
    awaitGauges(postern, 1, 0);

    postern.afterPolicyChange(() -> save("a", OPEN));
    assertThat(teamA(postern).get(api, "/").status()).isEqualTo(200);
    awaitGauges(postern, 0, 0);
  }

  @Test
  void brokenPolicyDoesNotMakeTheOtherOneEverybodys() throws IOException {
    save("a", TYPO);
    save("b", OPEN);

    Running run = lab.postern("").config("policy", folder).command("run").run();

    assertThat(run.exitStatus()).isNotZero();
    assertThat(run.stderr()).contains("a.yaml:3", "several policies");
  }

  @Test
  void writersThatPauseLetNothingForbiddenPassAndARemovalStillApplies() throws IOException {
    String limited = "allow:\n  - {%s}\n".formatted(api.named("other.test").rule());
    String rule = "  - " + api.rule().replace(", ", "\n    ") + "\n";
    save("a", OPEN + DENY);
    save("b", limited);
    Postern folders = setup.start();
    lone.reload(OPEN + DENY);
    Path a = folder.resolve("a.yaml");
    Path b = folder.resolve("b.yaml");
    List<Sandbox> sandboxes = List.of(teamA(folders), teamB(folders), lone.sandbox());
    sandboxes.forEach(sandbox -> sandbox.get(api, "/forbidden/x"));

    // As git does, two writers delete their files first. The third stops before a rule's paths.
    Files.delete(a);
    Files.writeString(a, Setup.policyFile("a", "# Edited.\n" + OPEN));
    Files.delete(lone.file("policy.yaml"));
    Files.writeString(lone.file("policy.yaml"), Setup.policyFile("test", "# Edited.\n" + OPEN));
    Files.writeString(b, Setup.policyFile("b", limited + rule));
    tryForbiddenFor(Duration.ofMillis(800), sandboxes);
    Files.writeString(b, "    paths: [/new]\n", APPEND);
    tryForbiddenFor(Duration.ofMillis(1700), sandboxes);
    Files.writeString(a, DENY, APPEND);

    eventually().until(() -> teamB(folders).get(api, "/new").status() == 200);
    assertThat(teamA(folders).get(api, "/forbidden/x").status()).isEqualTo(403);
    eventually().until(() -> lone.sandbox().get(api, "/forbidden/on-purpose").status() == 200);
  }

  @Test
  void saveInPlaceThatPausesBeforeItsDenyRules() throws IOException {
    lone.reload(OPEN + DENY);
    Path file = lone.file("policy.yaml");
    lone.sandbox().get(api, "/forbidden/x");

    Files.writeString(file, Setup.policyFile("test", "contact: the platform team\n" + OPEN));
    tryForbiddenFor(Duration.ofMillis(800), List.of(lone.sandbox()));
    lone.afterPolicyChange(() -> Files.writeString(file, DENY, APPEND));

    assertThat(lone.sandbox().get(api, "/forbidden/x").body()).contains("the platform team");
  }

  private static void tryForbiddenFor(Duration pause, List<Sandbox> sandboxes) {
    long end = System.nanoTime() + pause.toNanos();
    while (System.nanoTime() - end < 0) {
      sandboxes.forEach(one -> assertThat(one.get(api, "/forbidden/x").status()).isEqualTo(403));
      Steps.unchecked(() -> Thread.sleep(50));
    }
  }

  private static void awaitGauges(Postern postern, int a, int b) {
    String gauge = "postern_policy_load_failed{file=\"%s.yaml\",policy=\"%1$s\"} %d.0";
    eventually()
        .untilAsserted(
            () ->
                assertThat(postern.admin("GET", "/metrics").body())
                    .contains(gauge.formatted("a", a), gauge.formatted("b", b)));
  }

  private void save(String name, String rules) throws IOException {
    Path next = lab.file("next", Setup.policyFile(name, rules));
    Files.move(next, folder.resolve(name + ".yaml"), ATOMIC_MOVE);
  }

  private static Sandbox teamA(Postern postern) {
    return postern.sandbox().from("127.0.0.2");
  }

  private static Sandbox teamB(Postern postern) {
    return postern.sandbox().from("127.0.0.3");
  }
}
