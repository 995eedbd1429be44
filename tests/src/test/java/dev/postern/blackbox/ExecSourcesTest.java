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

/** What {@code postern exec} guards of commands, of fields and of a token's inputs. */
class ExecSourcesTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);

  final Desk desk = new Desk(lab);

  @BeforeEach
  void furnish() {
    List.of("bwrap", "curl").forEach(Tools::require);
    desk.write(
        "../etc/policy.yaml",
        """
        version: 1
        allow: [{%s, credential: printed}]
        credentials:
          printed: {command: print}
          crm: {oauth2: {tokenUrl: "https://login.test/", clientId: a, clientSecret: {file: ../project/client-secret}}}
          two: {fromEnv: BOTH, inject: {headers: {A: "{a}", B: "{b}"}}}
        """
            .formatted(api.rule()));
    desk.write("client-secret", "made-up-client-secret\n");
  }

  Command exec(String print, String script) {
    desk.config("../etc/postern.yaml", "commands: {print: [%s]}".formatted(print));
    return desk.command("tool/bin/postern", "exec", "--config", "../etc/postern.yaml")
        .with("--policy", "../etc/policy.yaml", "sh", "-c", script);
  }

  @Test
  void inputsAreHiddenAndACommandCannotBeChanged() {
    desk.write("printed", "made-up-").write("store/rest", "printed-secret\n");
    desk.program("print", "cat \"$1\" \"$2/rest\"");
    String script =
        """
        exec 2>/dev/null
        cat client-secret printed store/rest; ./print printed store
        (echo id >>print) || echo fixed
        (echo id >store/rest) || echo fixed
        curl -s -o /dev/null %s
        """
            .formatted(api.url("/"));

    assertThat(exec("../project/print, ../project/printed, ../project/store", script).output())
        .isEqualTo("fixed\nfixed\n");
    assertThat(api.lastRequest().header("Authorization"))
        .isEqualTo("Bearer made-up-printed-secret");
  }

  @ParameterizedTest
  @ValueSource(strings = {"../project/print", "sh, ../project/print"})
  void aMissingFileThatTheSandboxCouldSupplyStopsTheRun(String print) {
    Running run = exec(print, "touch ran").run();

    assertThat(run.stderr()).contains("/project/print does not exist, and the command could");
    assertThat(desk.path("ran")).doesNotExist();
  }

  @Test
  void aProgramThatIsPlantedOnPathIsMovedAside() {
    desk.write("bin/other", "");

    Running run =
        exec("cat, /dev/null", "cp /bin/true bin/cat")
            .env("PATH", desk.path("bin") + ":" + System.getenv("PATH"))
            .run();

    assertThat(run.stderr()).contains("cat.disabled-");
    assertThat(desk.path("bin/cat")).doesNotExist();
  }

  @Test
  void aVariableWithACopyOfOneFieldIsRemoved() {
    String seen =
        exec("cat", "echo \"[$COPY] [$PLACE]\"")
            .env(
                "BOTH",
                "{'a': 'made-up-first-value', 'b': 'b', 'place': 'ap-southeast-1'}"
                    .replace('\'', '"'))
            .env("COPY", "made-up-first-value")
            .env("PLACE", "ap-southeast-1")
            .output();

    assertThat(seen).isEqualTo("[] [ap-southeast-1]\n");
  }
}
