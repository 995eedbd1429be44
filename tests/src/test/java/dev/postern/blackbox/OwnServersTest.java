package dev.postern.blackbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Command;
import dev.postern.kit.IsolatedShell;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Setup;
import dev.postern.kit.Tools;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A server inside the sandbox is reached directly, by each name that a client can exempt. */
class OwnServersTest {
  private static final String USUAL = "localhost 127.0.0.1 127.0.1.1 0.0.0.0";

  @RegisterExtension static final Lab lab = new Lab();
  static IsolatedShell shell;

  @BeforeAll
  static void start() {
    Origin server = lab.plainOrigin("own.test");
    Setup setup = lab.postern("allow: []");
    shell = new IsolatedShell(lab, setup, setup.start(), "");
    shell.network().serve(server, "127.0.0.1", 8001);
    shell
        .network()
        .command("socat", "-d", "-d", "TCP6-LISTEN:8000,ipv6only=0,fork", "TCP4:127.0.0.1:8001")
        .start()
        .awaitOutput("listening on");
  }

  @Test
  void curl() {
    assertDirect(shell.script("curl -gsS \"$@\""), USUAL + " 127.0.0.9 app.localhost [::1] [::]");
  }

  @Test
  void wget() {
    assertDirect(
        shell.script("wget -qO- --content-on-error \"$@\" || true"), USUAL + " [::1] [::]");
  }

  @Test
  void jvm() {
    Path hosts =
        lab.file(
            "hosts", "127.0.0.1 localhost app.localhost " + lab.command("uname", "-n").output());
    Path program =
        lab.file(
            "Get.java",
            """
            import java.net.*;

            class Get {
              public static void main(String[] urls) throws Exception {
                for (String url : urls) {
                  var reply = (HttpURLConnection) URI.create(url).toURL().openConnection();
                  (reply.getResponseCode() == 200 ? reply.getInputStream() : reply.getErrorStream())
                      .transferTo(System.out);
                }
              }
            }
            """);

    assertDirect(
        shell.script("\"$JAVA_HOME/bin/java\" \"$@\"", "-Djdk.net.hosts.file=" + hosts, program),
        USUAL + " 127.0.0.9 app.localhost [::1] [::]");
  }

  @Test
  @Tag("all-clients")
  void requests() {
    String get =
        "import requests, sys; [print(requests.get(u).text, end='') for u in sys.argv[1:]]";

    assertDirect(shell.clientScript("python \"$@\"", "-c", get), USUAL + " 127.0.0.9 [::1] [::]");
  }

  @Test
  @Tag("all-clients")
  void httpx() {
    Path python = Tools.require("httpx").resolveSibling("python");
    String get = "import httpx, sys; [print(httpx.get(u).text, end='') for u in sys.argv[1:]]";

    assertDirect(shell.script("\"$@\"", python, "-c", get), USUAL + " [::1] [::]");
  }

  @Test
  @Tag("all-clients")
  void nodeFetch() {
    String get =
        "for (const u of process.argv.slice(1)) process.stdout.write(await (await fetch(u)).text())";

    assertDirect(shell.clientScript("node \"$@\"", "--input-type=module", "-e", get), USUAL);
  }

  /** A name that only looks like the sandbox's own must still go to the proxy. */
  private static void assertDirect(Command client, String hosts) {
    List<String> own = List.of(hosts.split(" "));
    own.forEach(host -> client.with("http://" + host + ":8000/"));

    assertThat(client.with("http://localhost.test:8000/").output())
        .startsWith("ok".repeat(own.size()))
        .contains("no rule allows localhost.test");
  }
}
