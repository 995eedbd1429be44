package dev.postern.blackbox;

import static org.assertj.core.api.Assertions.assertThat;

import com.github.tomakehurst.wiremock.WireMockServer;
import com.github.tomakehurst.wiremock.client.WireMock;
import dev.postern.kit.Command;
import dev.postern.kit.Lab;
import dev.postern.kit.Running;
import dev.postern.kit.Site;
import dev.postern.kit.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What the image wraps, run as its Pod would run it. */
class RuntimeTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Path SCRIPT = Lab.checkout().resolve("deploy/runtime.sh");
  static final String JAR = System.getProperty("postern.jar", "../proxy/target/postern.jar");

  @Test
  @Timeout(300)
  void servesARequestAsNonRootOnAReadOnlyFileSystem() throws Exception {
    Tools.require("bwrap");
    Tools.require("curl");
    Path runtime = lab.folder();
    Running build = lab.command("bash", SCRIPT, runtime, Path.of(JAR).toAbsolutePath()).start();
    assertThat(build.process().waitFor()).as(build.stderr()).isZero();
    WireMockServer server = lab.wireMock("api.test");
    server.stubFor(WireMock.get("/hello").willReturn(WireMock.ok("hello")));
    Site api = lab.site("api.test", server.httpsPort());
    Path config = config(api);
    Path state = lab.folder();
    Files.setPosixFilePermissions(state, PosixFilePermissions.fromString("rwxrwxrwx"));

    String probe =
        "id -u; for d in / /tmp /dev/shm /config /state \"$0\"; do test -w \"$d\" && echo $d; done; :";
    assertThat(confined(runtime, config, state, "sh", "-c", probe, runtime).output())
        .isEqualTo("7471\n/state\n");

    Running proxy =
        confined(runtime, config, state, runtime.resolve("bin/postern"))
            .with("run", "--config", "/config/postern.yaml")
            .env("POSTERN_LOG", "debug")
            .env("POSTERN_JAVA_OPTS", "-Xmx48m -Xlog:class+load:file=/state/classes")
            .start();
    String address = proxy.awaitOutput("listening on (\\S+) \\(admin").group(1);
    String answer =
        lab.command("curl", "-sS", "--proxy", address, "--cacert", state.resolve("ca.crt"))
            .with(api.url("/hello"))
            .output();

    assertThat(answer).isEqualTo("hello");
    proxy.awaitOutput("\"event\":\"request\".*/hello");
    assertThat(proxy.stdout().lines()).allMatch(line -> line.startsWith("{"));
    assertThat(proxy.stderr()).containsIgnoringCase("Running on epoll and BoringSSL");
    assertThat(Files.readString(state.resolve("classes")))
        .contains("dev.postern.engine.exchange.Relay source: shared objects file");
    assertThat(runtime.resolve("bin/postern-firewall"))
        .isExecutable()
        .hasSameTextualContentAs(Lab.checkout().resolve("deploy/firewall.sh"));
  }

  @Test
  void folderInUseIsLeftAlone() {
    Path precious = lab.file("lib", "mine");

    Running build = lab.command("bash", SCRIPT, precious.resolveSibling(""), JAR).run();

    assertThat(build.exitStatus()).isEqualTo(1);
    assertThat(build.stderr()).contains("is not an empty folder").hasLineCount(1);
    assertThat(precious).hasContent("mine");
  }

  private static Path config(Site api) throws IOException {
    Path folder = lab.folder();
    Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
    Files.writeString(folder.resolve("origin.crt"), Files.readString(lab.ca().certificateFile()));
    Files.writeString(folder.resolve("policy.yaml"), "{version: 1, allow: [{" + api.rule() + "}]}");
    Files.writeString(
        folder.resolve("postern.yaml"),
        """
        version: 1
        listen: 127.0.0.1:0
        admin: 127.0.0.1:0
        policy: policy.yaml
        stateDir: /state
        audit: {file: "-"}
        upstream: {caFiles: [origin.crt], hosts: {api.test: 127.0.0.1}}
        """);
    return folder;
  }

  /** UID 7471 with no capability, no JDK but the runtime, and only {@code /state} to write to. */
  private static Command confined(Path runtime, Path config, Path state, Object... program) {
    Command bwrap = lab.command("bwrap", "--die-with-parent", "--unshare-pid", "--chdir", "/");
    bwrap.with("--dir", "/etc", "--dir", "/etc/ssl");
    for (String folder : new String[] {"/usr", "/bin", "/lib", "/lib64", "/etc/ssl/certs"}) {
      bwrap.with("--ro-bind-try", folder, folder);
    }
    Path jdks = Path.of("/usr/lib/jvm");
    if (Files.isDirectory(jdks)) {
      bwrap.with("--tmpfs", jdks, "--remount-ro", jdks);
    }
    // Named one by one, since bwrap makes a mount's missing parents for their owner alone.
    Path parent = runtime.getRoot();
    for (Path name : runtime) {
      parent = parent.resolve(name);
      bwrap.with("--dir", parent);
    }
    bwrap
        .with("--ro-bind", runtime, runtime, "--ro-bind", config, "/config")
        .with("--bind", state, "/state", "--proc", "/proc", "--dev", "/dev")
        .with("--remount-ro", "/dev", "--remount-ro", "/");
    if (lab.command("id", "-u").output().equals("0\n")) {
      bwrap.with("setpriv", "--reuid", 7471, "--regid", 7471, "--clear-groups", "--no-new-privs");
    } else {
      bwrap.with("--unshare-user", "--uid", 7471, "--gid", 7471);
    }
    return bwrap.with(program);
  }
}
