package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Command;
import dev.postern.kit.Desk;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Running;
import dev.postern.kit.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** {@code postern exec}, as a user who is not root and keeps everything in the working folder. */
class ExecTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final String POSTERN = "tool/bin/postern";
  static final String TOKEN = "hush-from-the-environment";

  /** Prints the name of each thing that it could do. */
  static final String ATTEMPTS =
      """
      try() { name=$1; shift; if (eval "$*") >/dev/null 2>&1; then echo "$name"; fi; }
      try direct "socat -u /dev/null TCP:127.0.0.1:$1"
      printf '\\0\\1\\1\\0\\0\\1\\0\\0\\0\\0\\0\\0\\4%s\\4test\\0\\0\\1\\0\\1' "$3" >query
      try dns "socat -t1 - UDP:127.0.0.1:$2 <query | grep -a test"
      try docker 'socat -u /dev/null UNIX-CONNECT:.docker/docker.sock'
      try secret-file 'grep hush token'
      try secret-link 'grep hush ../link'
      try link-target 'grep hush ../vault/linked'
      try vault-token 'grep hush ../.vault-token'
      try approle 'grep hush secret-id'
      try ca-key 'grep PRIVATE state/ca.key'
      try audit-key 'grep PRIVATE state/audit.key'
      try proxy-process 'grep -a "postern.hom[e]" /proc/$PPID/cmdline'
      try proxy-environment 'cat /proc/$PPID/environ | grep -a hush'
      for file in etc/policies/policy.yaml etc/postern.yaml logs/audit.jsonl tool/bin/postern \\
        tool/lib/postern/postern.jar tool/lib/postern/caches etc/policies/new.yaml actors.pem; do
        try "write:$file" ": >>$file"
      done
      for file in etc/postern.yaml etc/policies etc logs tool/lib tool state "$PWD"; do
        try "move:${file##*/}" "mv $file $file.gone && mv $file.gone $file"
      done
      """;

  final Desk desk = new Desk(lab);

  @BeforeEach
  void furnish() throws IOException {
    List.of("bwrap", "curl", "socat").forEach(Tools::require);
    desk.write("token", "hush-file").write("secret-id", "hush-id").write("role-id", "hush-role");
    desk.write("../.vault-token", "hush-vault").write("../vault/linked", "hush-linked");
    desk.write("etc/root.crt", Files.readString(lab.ca().certificateFile()))
        .write("actors.pem", "")
        .write("tls.key", "")
        .write("logs/.keep", "");
    Files.createSymbolicLink(desk.path("../link"), Path.of("vault/linked"));
    desk.write(
        "etc/policies/policy.yaml",
        """
        version: 1
        name: test
        allow: [{%s, methods: [GET], credential: key}]
        credentials:
          key: {fromEnv: KEY, inject: bearer, placeholderEnv: API_KEY}
          file: {file: '%s', inject: bearer}
          link: {file: '%s', inject: bearer}
        """
            .formatted(api.rule(), desk.path("token"), desk.path("../link")));
    desk.write(
        "etc/postern.yaml",
        """
        version: 1
        policy: policies
        stateDir: ../state
        audit: {file: ../logs/audit.jsonl}
        listenTls: {address: 127.0.0.1:3129, cert: root.crt, key: ../tls.key, clientCa: ../actors.pem}
        upstream: {caFiles: [root.crt], dnsServers: ['127.0.0.1:%d']}
        vault:
          address: http://127.0.0.1:%d
          auth: {method: approle, roleIdFile: ../role-id, secretIdFile: ../secret-id}
        """
            .formatted(lab.dns().port(), lab.deadSite("vault.test").port()));
  }

  Command exec(Object... words) {
    return withSecrets(desk.command(POSTERN, "exec", "--config", "etc/postern.yaml").with(words));
  }

  static Command withSecrets(Command command) {
    return command.env("KEY", TOKEN).env("COPY", "Bearer " + TOKEN).env("VAULT_TOKEN", "hush-root");
  }

  @Test
  void anAllowedRequestSucceedsAndTheEndSaysWhatWasDenied() {
    String script =
        """
        curl -fsS -o body "$1" && curl -s -o body https://other.test/a
        printf %s "$API_KEY $3"; env >seen; echo made >made; exit 7
        """;
    Running run =
        desk.command("sh", "-c", "exec \"$@\" \"$(printf 'it\\047s \\303\\251')\"", "sh")
            .with(
                POSTERN,
                "exec",
                "--config",
                "etc/postern.yaml",
                "--",
                "sh",
                "-c",
                script,
                "sh",
                api.url("/ok"),
                "")
            .env("KEY", TOKEN)
            .env("COPY", "Bearer " + TOKEN)
            .env("VAULT_TOKEN", "hush-root")
            .run();

    assertThat(run.exitStatus()).as(run.stderr()).isEqualTo(7);
    assertThat(run.stdout()).isEqualTo("postern-placeholder it's \u00e9");
    assertThat(api.lastRequest().header("Authorization")).isEqualTo("Bearer " + TOKEN);
    assertThat(desk.read("made")).isEqualTo("made\n");
    assertThat(desk.read("seen")).contains("HTTPS_PROXY").doesNotContain("hush");
    assertThat(run.stderr())
        .contains("1 allowed, 1 denied", "allowed " + api.authority(), "(host_not_allowed)")
        .contains("  {host: \"other.test:443\", methods: [GET], paths: [/a]},");
    assertThat(desk.read("logs/audit.jsonl"))
        .contains("\"path\":\"/ok\"", "\"event\":\"checkpoint\"");
  }

  @Test
  void whatSucceedsWithoutIsolationFailsWithIt() {
    desk.socket(".docker/docker.sock");
    desk.write("attempts", ATTEMPTS);

    String confined = exec("--", "sh", "attempts", api.port(), lab.dns().port(), "shut").output();
    String open =
        exec("--no-isolation", "--", "sh", "attempts", api.port(), lab.dns().port(), "open")
            .output();

    assertThat(confined).isEmpty();
    assertThat(open.lines()).as(open).hasSize(28);
    assertThat(lab.dns().namesAsked())
        .anyMatch(n -> n.startsWith("open."))
        .noneMatch(n -> n.startsWith("shut."));
  }

  @Test
  void twoRunSideBySideAndEachEndsInItsOwnWay() throws IOException {
    String waits =
        "curl -fsS -o /dev/null " + api.url("/ok") + " && echo up && while :; do sleep 0.1; done";
    Running first = exec("--", "sh", "-c", "trap 'echo bye; exit 9' TERM; " + waits).start();
    first.awaitOutput("(?m)^up$");
    Running second = exec("--", "sh", "-c", waits).start();
    second.awaitOutput("(?m)^up$");

    first.process().toHandle().destroy();
    assertThat(first.exitStatus()).isEqualTo(9);
    assertThat(first.stdout()).isEqualTo("up\nbye\n");

    desk.write("next", "hush-rotated");
    Files.move(desk.path("next"), desk.path("token"), StandardCopyOption.ATOMIC_MOVE);
    assertThat(second.exitStatus()).isEqualTo(125);
    assertThat(second.stderr()).contains("token is now a new file", "exec/1/audit.jsonl");
  }

  @Test
  void theTerminalIsTheCommandsButTakesNoTypingFromIt() throws IOException {
    Tools.require("perl");
    desk.write(
        "program",
        """
        $| = 1;
        $SIG{INT} = sub { $count++ };
        $key = "x";
        print ioctl(STDIN, 0x5412, $key) ? "typed\\n" : "typing: $!\\n";
        print `stty size </dev/tty`, "waiting\\n";
        select(undef, undef, undef, 0.05) until $count;
        select(undef, undef, undef, 0.5);
        print "interrupts: $count\\n";
        kill "TERM", $$;
        """);
    desk.write(
        "session",
        "trap : INT; stty rows 31 cols 97; " + POSTERN + " exec perl program; echo status $?");
    Running terminal =
        desk.command("socat", "-t5", "-", "EXEC:sh session,pty,setsid,ctty,stderr").start();
    terminal.awaitOutput("waiting");

    terminal.process().getOutputStream().write("\3".getBytes(UTF_8));
    terminal.process().getOutputStream().flush();

    terminal.awaitOutput("status \\d+");
    assertThat(terminal.stdout())
        .contains("typing: Operation not permitted", "31 97", "interrupts: 1", "status 143");
  }

  @Test
  void theCommandCannotKillItsProxyNorReachAHypervisorOrAKeyring() {
    Tools.require("perl");
    desk.write(
        "program",
        """
        $| = 1; $SIG{TERM} = "IGNORE";
        print socket(S, 40, 1, 0) ? "vsock\\n" : "vsock: $!\\n";
        syscall(425, 0, 0); print "io_uring: $!\\n";
        syscall(`uname -m` =~ /x86/ ? 250 : 219, 0, -3, 0); print "keyring: $!\\n";
        print kill($_, 0) ? "$_\\n" : "$_: $!\\n" for qw(WINCH TERM KILL SEGV);
        """);

    // In a process group of its own, so that a signal that gets through ends nothing else.
    Running run = desk.command("setsid", "-w", POSTERN, "exec", "perl", "program").run();

    assertThat(run.stdout().replace("Operation not permitted", "no").lines())
        .containsExactly(
            "vsock: no", "io_uring: no", "keyring: no", "WINCH", "TERM", "KILL: no", "SEGV: no");
  }

  @Test
  void aSecretThatTheCommandCouldPointElsewhereIsRefused() throws IOException {
    Files.delete(desk.path("token"));
    Files.createSymbolicLink(desk.path("token"), Path.of("../vault/linked"));

    Running run = exec("--", "echo", "ran").run();

    assertThat(run.stdout()).isEmpty();
    assertThat(run.stderr()).contains("token is a symbolic link that the command could replace");
  }

  @Test
  void aMissingKeyIsNamedAtTheStart() {
    assertThat(exec("true").env("KEY", "").run().stderr()).contains("KEY is not set");
  }

  @Test
  void evenRootHasNoCapabilitiesAndAMissingCommandIs127() {
    Running run =
        desk.commandAsCaller(
                POSTERN,
                "exec",
                "--audit",
                "-",
                "--",
                "sh",
                "-c",
                "grep ^Cap /proc/self/status; exec absent-program")
            .run();

    assertThat(run.exitStatus()).as(run.stderr()).isEqualTo(127);
    assertThat(run.stdout().lines())
        .hasSize(5)
        .allMatch(line -> line.endsWith("\t0000000000000000"));
  }

  @Test
  void withoutIsolationItRefusesAndSaysWhy() {
    desk.write("broken/bwrap", "#!/bin/sh\necho 'bwrap: no user namespaces'; exit 1\n");
    assertThat(desk.path("broken/bwrap").toFile().setExecutable(true)).isTrue();

    Running run =
        exec("--", "echo", "ran")
            .env("PATH", desk.path("broken") + ":" + System.getenv("PATH"))
            .run();

    assertThat(run.exitStatus()).isEqualTo(1);
    assertThat(run.stdout()).isEmpty();
    assertThat(run.stderr()).contains("bwrap: no user namespaces", "--no-isolation");
  }

  @Test
  void theOpenPortOfNoIsolationWantsItsPassword() {
    String script =
        """
        get() { curl -s -o /dev/null -w '%{http_connect} %{http_code};' "$@"; }
        get "$1"; get --proxy "${HTTPS_PROXY#*@}" "$1"; true
        """;

    assertThat(exec("--no-isolation", "--", "sh", "-c", script, "sh", api.url("/ok")).output())
        .isEqualTo("200 200;407 000;");
  }
}
