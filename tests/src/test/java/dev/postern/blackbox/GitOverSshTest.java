package dev.postern.blackbox;

import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Command;
import dev.postern.kit.IsolatedShell;
import dev.postern.kit.Lab;
import dev.postern.kit.Postern;
import dev.postern.kit.Setup;
import dev.postern.kit.SshServer;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** git over SSH to a tunnel, told of the proxy by {@code postern env} alone. */
class GitOverSshTest {
  @RegisterExtension static final Lab lab = new Lab();
  static SshServer forge;
  static Postern postern;
  static IsolatedShell shell;
  static Path bare;

  @BeforeAll
  static void start() {
    forge = SshServer.start(lab, "forge.test");
    bare = lab.folder();
    lab.command("git", "init", "--bare", "-b", "main", bare).output();
    Setup setup =
        lab.postern("allow: [{%s, tunnel: true}]", forge.site().rule())
            .config("stateDir", "\"it's 100% $state\"")
            .config("clients", IsolatedShell.onlyPassword("p@ss 'w%rd\\"));
    postern = setup.start();
    shell = new IsolatedShell(lab, setup, postern, "agent:p%40ss%20%27w%25rd%5C@");
  }

  @Test
  void pushesAndClonesWithTheKeyOfCoreSshCommand() {
    String script =
        """
        git config --global core.sshCommand "ssh $2"
        git init -q work; head -c 3000000 /dev/urandom >work/blob; git -C work add blob
        git -C work -c user.name=Test -c user.email=test@mail.test commit -qm blob
        git -C work push "$1" HEAD:main
        git clone "$1" copy
        cmp work/blob copy/blob
        """;

    shell.script(script, url("forge.test"), forge.options()).output();

    eventually()
        .untilAsserted(
            () ->
                assertThat(postern.audit().events("request"))
                    .filteredOn(record -> record.path("host").asText().equals("forge.test"))
                    .filteredOn(record -> record.path("tunnel").asBoolean())
                    .hasSizeGreaterThan(1));
  }

  @Test
  void keepsTheUsersOwnGitSshCommand() {
    assertThat(listRefs(url("forge.test")).run().exitStatus()).isZero();
  }

  @Test
  void keepsTheUsersOwnGitSsh() {
    Path program = lab.file("login", "#!/bin/sh\nexec ssh " + forge.options() + " \"$@\"\n");
    assertThat(program.toFile().setExecutable(true)).isTrue();

    shell.script("git ls-remote \"$1\"", url("forge.test")).env("GIT_SSH", program).output();
  }

  @ParameterizedTest
  @ValueSource(strings = {"127.0.0.1", "127.0.1.1"})
  void reachesTheSandboxsOwnServerDirectly(String address) {
    shell.network().serve(forge.site(), address, forge.site().port());

    assertThat(listRefs(url(address)).run().exitStatus()).isZero();
  }

  @Test
  void aHostWithNoRuleIsToldWhatItNeeds() {
    assertThat(listRefs(url("denied.test")).run().stderr())
        .contains("denied.test:" + forge.site().port(), "tunnel: true");
  }

  @Test
  void aWrongPasswordShowsTheRefusal() {
    String script = "HTTPS_PROXY=http://agent:wrong@127.0.0.1:3128 git ls-remote \"$1\"";

    assertThat(
            shell
                .script(script, url("forge.test"))
                .env("GIT_SSH_COMMAND", "ssh " + forge.options())
                .run()
                .stderr())
        .contains("407", "The proxy password was not accepted.");
  }

  private static Command listRefs(String url) {
    return shell
        .script("git ls-remote \"$1\"", url)
        .env("GIT_SSH_COMMAND", "ssh " + forge.options());
  }

  private static String url(String host) {
    return "ssh://git@" + host + ":" + forge.site().port() + bare;
  }
}
