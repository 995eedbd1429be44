package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Command;
import dev.postern.kit.IsolatedShell;
import dev.postern.kit.Lab;
import dev.postern.kit.Network;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Recipes;
import dev.postern.kit.Setup;
import dev.postern.kit.TestCa;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The sandbox's recipes of docs/guides/hosted.md, taken from the page. */
class HostedRecipesTest {
  private static final Recipes PAGE = new Recipes("docs/guides/hosted.md");
  private static final String PASSWORD = "0123456789abcdef".repeat(4);

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final Origin plain = lab.plainOrigin("plain.test");
  static Postern postern;
  static Network network;
  static Path folder;

  @BeforeAll
  static void start() {
    TestCa.Identity own = lab.ca().issue("postern.corp.example");
    Setup setup =
        lab.postern("allow: [{%s}, {%s}]", api.rule(), plain.rule())
            .config("clients", IsolatedShell.onlyPassword(PASSWORD))
            .config(
                "listenTls",
                "{address: 127.0.0.1:0, cert: '%s', key: '%s'}"
                    .formatted(
                        lab.file("tls.crt", own.certificatePem()),
                        lab.file("tls.key", own.keyPem())));
    postern = setup.start();
    network = new Network(lab);
    network.serve(lab.site("postern.corp.example", postern.port("TLS")), "127.0.0.2", 3129);

    String[] env = PAGE.block("postern env").strip().split(" ", -1);
    folder = lab.file("postern.env", setup.command(env[1], env[2], env[3]).output()).getParent();
    sandbox(PAGE.block("socat") + "\necho started; wait").start().awaitOutput("started");
    sandbox("socat /dev/null TCP:127.0.0.1:3128,retry=300,interval=0.1").output();
  }

  @Test
  void curlTakesTheProxyInsideTls() {
    String recipe =
        PAGE.block("HTTPS_PROXY=https://")
            .replace("/etc/postern", postern.file("state").toString())
            .replace("https://api.github.com", api.url(""));

    assertThat(sandbox(recipe).output()).isEqualTo("ok");
  }

  @Test
  void theJvmGoesThroughTheRelay() {
    Path program =
        lab.file(
            "Get.java",
            """
            import java.net.URI;
            import java.net.http.*;

            class Get {
              public static void main(String[] urls) throws Exception {
                HttpClient client = HttpClient.newHttpClient();
                for (String url : urls) {
                  HttpRequest request = HttpRequest.newBuilder(URI.create(url)).build();
                  System.out.print(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
                  URI.create(url).toURL().openStream().transferTo(System.out);
                }
              }
            }
            """);

    assertThat(
            sandbox(". ./postern.env; \"$JAVA_HOME/bin/java\" \"$@\"")
                .with(program, api.url("/java"), plain.url("/1"), plain.url("/2"))
                .output())
        .isEqualTo("ok".repeat(6));
    assertThat(plain.targets()).containsSubsequence("/1", "/1", "/2", "/2");
  }

  @Test
  void theRelayPassesOnTheEndOfAResponse() {
    plain.on("/unsized", (request, exchange) -> exchange.respond(200).write("all").end());

    assertThat(sandbox(". ./postern.env; curl -sS --http1.0 " + plain.url("/unsized")).output())
        .isEqualTo("all");
  }

  /** A machine that knows the proxy's name, and whose system roots hold that name's CA. */
  private static Command sandbox(String script) {
    Path hosts = lab.file("hosts", "127.0.0.2 postern.corp.example\n");
    return network
        .command("bwrap", "--dev-bind", "/", "/", "--ro-bind", hosts, "/etc/hosts")
        .with("--ro-bind", lab.ca().certificateFile(), "/etc/ssl/certs/ca-certificates.crt")
        .with("sh", "-ec", script, "sh")
        .env("password", PASSWORD)
        .in(folder);
  }
}
