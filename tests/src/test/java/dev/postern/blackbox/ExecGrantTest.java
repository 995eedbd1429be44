package dev.postern.blackbox;

import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.AgentDesk;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Running;
import java.io.OutputStream;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** An agent under {@code exec} is denied, and a person runs the command that the refusal names. */
class ExecGrantTest {
  @RegisterExtension static final Lab lab = new Lab();

  /** Asks once for each line that it is sent. */
  private static final String AGENT =
      "while read -r name url; do echo \"$name: $(curl -s -w ' [%{http_code}]' \"$url\" | tr '\\n' ' ')\"; done";

  final AgentDesk project = new AgentDesk(lab);
  final Origin docs = project.mock("docs.example");
  Running agent;

  @BeforeEach
  void configure() {
    project.configure("KEY");
    project.desk.write(
        "../agent.yaml", "version: 1\nallow: [{host: docs.example, paths: [/asked], ask: true}]\n");
  }

  @Test
  void retryWorksUntilTheGrantsTimeIsUp() {
    agent = project.underExec("sh", "-c", AGENT).start();

    Matcher command =
        Pattern.compile("postern (grant create --request \\w+ --for) 10m")
            .matcher(ask("first", "/guide"));
    assertThat(command.find()).as(agent.stdout()).isTrue();
    postern(command.group(1) + " 5s");

    assertThat(ask("retry", "/guide")).endsWith("ok [200]");
    eventually().until(() -> project.desk.read("../audit.jsonl").contains("grant_expired"));
    assertThat(ask("later", "/guide")).endsWith("[403]");
    assertThat(docs.targets()).containsExactly("/guide");
  }

  @Test
  void commandsFindTheRunThatHoldsARequestAndItsSandboxCannot() {
    Running bystander = project.underExec("sh", "-c", "echo ready; read -r line").start();
    bystander.awaitOutput("ready");
    agent =
        project
            .underExec(
                "sh",
                "-c",
                "ls -A "
                    + project.desk.path("../.state/postern")
                    + "; curl -s https://docs.example/asked")
            .start();

    String id = agent.awaitOutput("waits for approval (a-\\w+)").group(1);
    assertThat(postern("approval list")).contains(id, "GET https://docs.example");
    assertThat(project.desk.path("../.state/postern"))
        .isDirectoryContaining("glob:**/control-*.sock");
    postern("approval approve " + id);

    assertThat(agent.exitStatus()).isZero();
    assertThat(agent.stdout()).endsWith("ok").doesNotContain(".sock");
  }

  private String postern(String words) {
    return project.inProject("tool/bin/postern").with((Object[]) words.split(" ")).output();
  }

  private String ask(String name, String path) {
    OutputStream stdin = agent.process().getOutputStream();
    unchecked(
        () -> {
          stdin.write((name + " https://docs.example" + path + "\n").getBytes(UTF_8));
          stdin.flush();
        });
    return agent.awaitOutput(name + ": (.*\\])\n").group(1);
  }
}
