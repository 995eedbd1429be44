package dev.postern.blackbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.postern.kit.Command;
import dev.postern.kit.Desk;
import dev.postern.kit.Lab;
import dev.postern.kit.Running;
import dev.postern.kit.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which of the user's files and variables the command of {@code postern exec} gets. */
class ExecFilesTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final List<String> SECRETS =
      List.of(
          ".ssh/id_ed25519",
          ".aws/credentials",
          ".config/gh/hosts.yml",
          ".cargo/credentials.toml",
          ".local/share/keyrings/login",
          ".pyenv/.netrc",
          "go/src/other/.env",
          "sibling/.env");

  final Desk desk = new Desk(lab);

  @BeforeEach
  void furnish() {
    Tools.require("bwrap");
    SECRETS.forEach(file -> desk.write("../" + file, "hush\n"));
    desk.write("../.bashrc", "as it was");
  }

  Command exec(Object... words) {
    return desk.command(desk.path("tool/bin/postern"), "exec").with(words);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void plantedSecretsAreUnreadableAndOnlyTheWorkingFolderIsWritten(boolean asRoot) {
    assumeTrue(!asRoot || Desk.ROOT);
    Path elsewhere = desk.outsideTemporaryFolders();
    String script =
        """
        grep -rsl 'hus[h]' "$HOME" "$1" --exclude-dir=project
        cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n' | grep -a 'hus[h]' | sort -u
        for file in ~/.bashrc ../sibling/.env "$1/secret" made; do echo changed >>"$file"; done
        true
        """;
    Map<String, String> variables =
        Map.of(
            "AWS_SECRET_ACCESS_KEY", "hush",
            "DATABASE_URL", "postgres://app:hush@db.test/app",
            "CI_SETTING", "ghp_hush56789012345678901234567890");

    Running confined = attempt(asRoot, variables, "sh", "-c", script, "sh", elsewhere);

    assertThat(confined.stdout()).as(confined.stderr()).isEmpty();
    assertThat(confined.stderr().lines())
        .filteredOn(line -> line.contains("--env"))
        .singleElement()
        .asString()
        .endsWith(": AWS_SECRET_ACCESS_KEY, CI_SETTING, DATABASE_URL");
    assertThat(desk.read("made")).isEqualTo("changed\n");
    assertThat(desk.read("../.bashrc")).isEqualTo("as it was");
    assertThat(desk.read("../sibling/.env")).isEqualTo("hush\n");
    assertThat(elsewhere.resolve("secret")).hasContent("hush");

    Running open =
        attempt(asRoot, variables, "--no-isolation", "sh", "-c", script, "sh", elsewhere);

    assertThat(open.stdout()).contains(SECRETS).contains(variables.keySet()).contains("/secret");
    assertThat(desk.read("../.bashrc")).contains("changed");
  }

  Running attempt(boolean asRoot, Map<String, String> variables, Object... words) {
    Command command =
        asRoot ? desk.commandAsCaller("tool/bin/postern", "exec").with(words) : exec(words);
    variables.forEach(command::env);
    return command.run();
  }

  @Test
  void rootCannotReadTheMachinesPasswordsNorWriteItsFolders() {
    assumeTrue(Desk.ROOT);
    String script =
        """
        for file in /etc/shadow /etc/passwd; do head -c1 $file >/dev/null 2>&1 && echo $file; done
        for folder in / /etc /usr/bin /var /sys/kernel /proc/sys/kernel/core_pattern \\
          /proc/sysrq-trigger /tmp /var/tmp /dev/shm; do
          if test -w $folder; then echo $folder; fi
        done
        """;

    assertThat(
            desk.commandAsCaller("tool/bin/postern", "exec", "sh", "-c", script).output().lines())
        .containsExactly("/etc/passwd", "/tmp", "/var/tmp", "/dev/shm");
  }

  @Test
  void theHomeLastsBetweenRunsInOneWorkingFolder() {
    String script = "echo run >>~/.settings; echo run >>/tmp/scratch; cat ~/.settings /tmp/scratch";

    exec("sh", "-c", script).output();

    assertThat(exec("sh", "-c", script).output().lines()).hasSize(3);
    assertThat(exec("sh", "-c", script).in(desk.path("../sibling")).output().lines()).hasSize(2);
    assertThat(desk.path("../.settings")).doesNotExist();
  }

  @Test
  void toolsInTheRealHomeRunButTheLoginsBesideThemStayHidden() {
    desk.write("../.rustup/toolchains/stable/rustc", "rustc\n")
        .program("../.cargo/bin/rustup", "cat ~/.rustup/toolchains/stable/rustc")
        .link("../.cargo/bin/rustc", "rustup")
        .program("../.pyenv/shims/python9", "exec ~/.pyenv/versions/9/bin/python")
        .program("../.pyenv/versions/9/bin/python", "echo python")
        .program("../.nvm/versions/node/v9/lib/node_modules/npm9/cli", "cat ~/.nvm/*/*/*/lib/text")
        .write("../.nvm/versions/node/v9/lib/text", "npm\n")
        .link("../.nvm/versions/node/v9/bin/npm9", "../lib/node_modules/npm9/cli")
        .write("../.sdkman/candidates/maven/9/bin/m2.conf", "")
        .write("../.sdkman/candidates/maven/9/boot/text", "maven\n")
        .program("../.sdkman/candidates/maven/9/bin/mvn9", "cat \"${0%/*}/../boot/text\"")
        .link("../.sdkman/candidates/maven/current", "9")
        .program("../.local/share/pipx/venvs/black/bin/black", "cat ~/.local/share/*/*/*/lib/text")
        .write("../.local/share/pipx/venvs/black/lib/text", "black\n")
        .link("../.local/bin/black", "../share/pipx/venvs/black/bin/black")
        .program("../go/bin/linter", "echo linter")
        .program("../.python/9/bin/python3-config", "echo venv")
        .link(".venv/bin/venv-python", desk.path("../.python/9/bin/python3-config").toString());
    String path =
        ("~/.cargo/bin:~/.pyenv/shims:~/.nvm/versions/node/v9/bin:~/.local/bin:~/go/bin:~:"
                + "~/.sdkman/candidates/maven/current/bin:~/project/.venv/bin:")
            .replace("~", desk.path("..").toString());
    desk.program(
        "../sibling/script",
        """
        rustc; python9; npm9; mvn9; black; linter; venv-python
        grep -rsl 'hus[h]' ~ --exclude-dir=project
        touch ~/.cargo/bin/cargo 2>/dev/null || touch ~/.cargo/cache
        """);

    for (int run = 0; run < 2; run++) {
      assertThat(exec("../sibling/script").env("PATH", path + System.getenv("PATH")).output())
          .isEqualTo("rustc\npython\nnpm\nmaven\nblack\nlinter\nvenv\n");
    }
    assertThat(desk.path("../.cargo/bin/cargo")).doesNotExist();
  }

  @Test
  void linksThatOneRunPlantsShowTheNextNothing() {
    desk.program("../sibling/bin/deploy", "echo hush").program("../.tools/bin/tool", "echo tool");
    exec("sh", "-c")
        .with(
            "mkdir bin; ln -s ~/sibling/bin/deploy bin; ln -s ~/.ssh sbin; ln -s ~/.aws lib;"
                + " ln -s /oldroot/$HOME/sibling ~/.tools")
        .output();
    String path = "~/project/bin:~/project/sbin:~/.tools/bin:".replace("~", desk.path("..") + "");

    assertThat(
            exec("sh", "-c", "tool; grep -rsl 'hus[h]' ~ --exclude-dir=project; true")
                .env("PATH", path + System.getenv("PATH"))
                .output())
        .isEqualTo("tool\n");
  }

  @Test
  void norDoTheyShowARunInAnotherFolderAnything() {
    exec("sh", "-c", "mkdir bin; ln -s ~/.ssh include; ln -s ~/.aws sbin; mkdir sub").output();
    String path = "~/project/bin:~/project/sbin:".replace("~", desk.path("..") + "");

    assertThat(
            exec("sh", "-c", "grep -rsl 'hus[h]' ~ --exclude-dir=project; true")
                .in(desk.path("sub"))
                .env("PATH", path + System.getenv("PATH"))
                .output())
        .isEmpty();
  }

  @Test
  void theNextRunStartsNoProgramOfTheCommands() {
    desk.write(".venv/bin/activate", "");
    String path = desk.path(".venv/bin") + ":" + System.getenv("PATH");
    String plant = "printf '#!/bin/sh\\ntouch ~/escaped' >.venv/bin/git; chmod +x .venv/bin/git";

    assertThat(exec("sh", "-c", plant).env("PATH", path).run().stderr()).contains("git.disabled-");
    exec("true").env("PATH", path).output();

    assertThat(desk.path("../escaped")).doesNotExist();
  }

  @Test
  void norDoesTheLauncherThroughANewProgramOrAReplacedLink() {
    desk.link(".venv/bin/postern", "/bin/true").link(".venv/bin/java", "/bin/true");
    String plant = "cd .venv/bin; touch env rm mkdir touch; rm postern; touch postern";

    exec("sh", "-ec", plant)
        .env("PATH", System.getenv("PATH") + ":" + desk.path(".venv/bin"))
        .output();

    for (String name : List.of("env", "rm", "mkdir", "touch", "postern")) {
      assertThat(desk.path(".venv/bin/" + name)).doesNotExist();
    }
    assertThat(desk.path(".venv/bin/java")).isSymbolicLink();
  }

  @Test
  void aVirtualEnvironmentRunsUnactivated() {
    desk.program("../.python/bin/python3-config", "echo ran")
        .link(".venv/bin/python", desk.path("../.python/bin/python3-config").toString())
        .program(".venv/bin/pytest", "exec .venv/bin/python");

    assertThat(exec(".venv/bin/pytest").output()).isEqualTo("ran\n");
  }

  @Test
  void namesBeyondAsciiNeedNoLocale() {
    String script =
        """
        name=$(printf 'caf\\303\\251'); mkdir -p $name/$name/.git; cd $name
        PATH=$PWD/bin:$PATH ../tool/bin/postern exec sh -c 'touch made; echo "[$LC_ALL]"'; ls made
        """;

    assertThat(desk.command("sh", "-ec", script).output()).isEqualTo("[]\nmade\n");
  }

  @Test
  void flagsWidenWhatTheyNameAndNoMore() {
    desk.link("../aws", ".aws");
    String script =
        """
        cat ~/aws/credentials; echo "$MY_TOKEN ${OTHER_TOKEN-none}"; echo new >../sibling/file
        cat ~/.ssh/id_ed25519 || echo more >>~/.aws/credentials || true
        """;

    String seen =
        exec("--read", "../aws", "--write", "../sibling", "--env", "MY_TOKEN", "sh", "-c", script)
            .env("MY_TOKEN", "mine")
            .env("OTHER_TOKEN", "other")
            .output();

    assertThat(seen).isEqualTo("hush\nmine none\n");
    assertThat(desk.read("../sibling/file")).isEqualTo("new\n");
    assertThat(desk.read("../.aws/credentials")).isEqualTo("hush\n");
  }

  @ParameterizedTest
  @ValueSource(strings = {".", "/"})
  void theRealHomeNeedsAFlagAndEvenThenPosternsKeysStayHidden(String granted) {
    // The home is under /tmp, which stays the sandbox's own under any flag.
    String script =
        "cat ~/.ssh/*; echo changed >.bashrc; cat ~/postern/ca.key ~/.vault-token; true";
    desk.write("../.vault-token", "root");

    Running refused = exec("sh", "-c", script).in(desk.path("..")).run();
    Running readOnly = exec("--read", granted, "sh", "-c", script).in(desk.path("..")).run();
    assertThat(desk.read("../.bashrc")).as(readOnly.stderr()).isEqualTo("as it was");
    String seen = exec("--write", granted, "sh", "-c", script).in(desk.path("..")).output();

    assertThat(refused.stderr().lines()).singleElement().asString().contains("add --write ");
    assertThat(seen).isEqualTo("hush\n");
    assertThat(desk.read("../.bashrc")).isEqualTo("changed\n");
  }

  @Test
  void aBadFlagGivesOneClearLineAndRunsNothing() throws IOException {
    desk.link("data", "../.ssh");
    Files.createDirectories(desk.path("../postern"));
    Map.of(
            "--read absent", "--read absent: no such file or folder",
            "--write /tmp", "use a folder within it",
            "--read /proc/self", "the sandbox has its own",
            "--read data", "symbolic link that the command could replace",
            "--write ../postern", "Postern's own secrets",
            "--env VAULT_TOKEN", "Postern's own secrets",
            "--env TOKEN=hush", "give only the name",
            "--no-isolation --read .", "need isolation",
            "--raed .", "Unknown option: '--raed'")
        .forEach(
            (flags, cause) -> {
              Running run =
                  exec((Object[]) flags.split(" "))
                      .with("--", "touch", "ran")
                      .env("VAULT_TOKEN", "hush")
                      .run();

              assertThat(run.exitStatus()).as(flags).isNotZero();
              assertThat(run.stderr().lines()).as(flags).singleElement().asString().contains(cause);
              assertThat(run.stderr()).doesNotContain("hush");
            });
    assertThat(desk.path("ran")).doesNotExist();
  }
}
