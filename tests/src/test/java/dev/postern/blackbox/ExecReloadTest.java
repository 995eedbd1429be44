package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Desk;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Running;
import dev.postern.kit.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Files that change while the command of {@code postern exec} runs. */
class ExecReloadTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);

  final Desk desk = new Desk(lab);
  Running shell;
  int asked;

  @BeforeEach
  void furnish() {
    List.of("bwrap", "curl").forEach(Tools::require);
    desk.config("../etc/postern.yaml", "");
  }

  static String allowing(String paths) {
    return "version: 1\nname: test\nallow: [{%s, paths: [%s]}]\n".formatted(api.rule(), paths);
  }

  static String withSecret(Object file) {
    return "version: 1\nname: test\nallow: [{%s, credential: key}]\ncredentials: {key: {file: '%s'}}\n"
        .formatted(api.rule(), file);
  }

  void start(String policy) {
    shell =
        desk.command("tool/bin/postern", "exec", "--config", "../etc/postern.yaml")
            .with("--policy", policy, "sh")
            .start();
    inside("true");
  }

  String inside(String line) {
    String mark = "answer " + asked++ + ":";
    unchecked(
        () -> {
          var stdin = shell.process().getOutputStream();
          stdin.write("echo \"%s$(%s).\"\n".formatted(mark, line).getBytes(UTF_8));
          stdin.flush();
          return stdin;
        });
    shell.awaitOutput(mark + ".*\\.\n");
    return shell.stdout().split(mark, -1)[1].replace(".\n", "");
  }

  String status(String path) {
    return inside("curl -s -o /dev/null -w '%{http_code}' " + api.url(path));
  }

  void awaitStatus(String path, String status) {
    inside(
        "until curl -s -o /dev/null -w '%%{http_code}' %s | grep -q %s; do sleep 0.1; done"
            .formatted(api.url(path), status));
  }

  void saveByRename(String file, String text) {
    desk.write(file + ".new", text);
    unchecked(
        () -> {
          Files.setOwner(desk.path(file + ".new"), Files.getOwner(desk.path("")));
          return Files.move(desk.path(file + ".new"), desk.path(file), ATOMIC_MOVE);
        });
  }

  int end() throws IOException {
    shell.process().getOutputStream().close();
    return shell.exitStatus();
  }

  @ParameterizedTest
  @CsvSource({"../agent.yaml, ../agent.yaml", "policies, policies/agent.yaml"})
  void aPolicySavedByRenameTakesEffect(String given, String file) throws IOException {
    desk.write(file, allowing("/a"));
    start(given);
    assertThat(status("/b")).isEqualTo("403");

    saveByRename(file, allowing("/a, /b"));
    awaitStatus("/b", "200");
    saveByRename("../.vault-token", "hush");
    saveByRename(file, allowing("/c"));
    awaitStatus("/c", "200");

    assertThat(status("/a")).isEqualTo("403");
    assertThat(inside("cat ~/.vault-token; echo >>" + file)).isEmpty();
    assertThat(desk.read(file)).isEqualTo(allowing("/c"));
    assertThat(end()).isZero();
  }

  @Test
  void aPolicyInTheWorkingFolderIsLiveButTheCommandCanNeverWidenIt() throws IOException {
    desk.write("agent.yaml", allowing("/a")).write("wide", allowing("/**"));
    start("agent.yaml");

    desk.write("agent.yaml", allowing("/a, /b"));
    awaitStatus("/b", "200");
    saveByRename("agent.yaml", allowing("/b"));
    awaitStatus("/a", "403");
    inside("mv wide agent.yaml");
    shell.awaitOutput("the command can write this file");

    assertThat(status("/c")).isEqualTo("403");
    assertThat(end()).isZero();
    assertThat(shell.stderr()).contains("agent.yaml was replaced during the run");
  }

  @Test
  void aNewSecretIsTakenOnlyIfTheCommandCouldNotReadIt() throws IOException {
    desk.write("../agent.yaml", allowing("/a")).write("../token", "hush-kept-outside");
    desk.write("token", "hush-in-plain-sight").link("link", "../token");
    start("../agent.yaml");

    for (String name : List.of("token", "link")) {
      saveByRename("../agent.yaml", withSecret(desk.path(name)));
      shell.awaitOutput("can already read \\S+/project/" + name);
    }
    assertThat(status("/b")).isEqualTo("403");
    saveByRename("../agent.yaml", withSecret("token"));
    awaitStatus("/b", "200");

    assertThat(api.lastRequest().header("Authorization")).isEqualTo("Bearer hush-kept-outside");
    assertThat(end()).isZero();
  }
}
