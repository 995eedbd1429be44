package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.hash.Hashing;
import dev.postern.kit.Audit;
import dev.postern.kit.Command;
import dev.postern.kit.Control;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Running;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.Site;
import dev.postern.kit.TestCa;
import dev.postern.kit.Tunnel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.yaml.snakeyaml.Yaml;

/** Clients that come and go while the proxy runs, and the API that makes them. */
class LiveClientsTest {
  static final String TOKEN = "control-token-0123456789abcdef";

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final Origin plain = lab.plainOrigin("plain.test");
  static final Postern postern =
      setup().config("temporaryClients", "{policies: [test], maxTtl: 2h}").start();
  static final Control control = postern.control();

  static Setup setup() {
    return lab.postern("allow: [{%s}, {%s}]", api.rule(), plain.rule());
  }

  @Test
  void temporaryClientsAloneShutOutEveryoneElse() {
    JsonNode made =
        Audit.parse(
            control
                .command(
                    "client",
                    "create",
                    "--policy",
                    "test",
                    "--ttl",
                    "1h",
                    "--name",
                    "run-7",
                    "--json")
                .output());
    String password = made.get("password").asText();

    assertThat(postern.sandbox().withPassword(password).get(api, "/mine").outcome())
        .isEqualTo("200");
    assertThat(postern.audit().request("/mine").at("/client/name").asText()).isEqualTo("run-7");
    assertThat(postern.sandbox().get(plain, "/").outcome()).isEqualTo("407 unknown_client");
    assertThat(postern.sandbox().withPassword(password + "0").get(plain, "/").outcome())
        .isEqualTo("407 unknown_client");
    assertThat(control.command("client", "list", "--json").output())
        .startsWith("[")
        .contains("\"id\":\"run-7\"")
        .doesNotContain(password);
    assertThat(postern.audit().lines().toString())
        .contains("client_created")
        .doesNotContain(password);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      {'policy': 'other', 'ttl': '1h'}                 | no policy named other
      {'policy': 'test', 'ttl': '3h'}                  | maxTtl, 2h
      {'policy': 'test', 'ttl': '1h', 'name': '../up'} | a name is
      {'policy': 'test', 'ttl': '1h', 'role': 'x'}     | is unknown
      {'policy': 'test'}                               | is missing
      [                                                | not one JSON object
      """)
  void badClientIsRefusedWithItsCause(String body, String message) {
    Control.Answer answer = control.call("POST", "clients", body);

    assertThat(answer.status()).isEqualTo(400);
    assertThat(answer.text("error")).contains(message);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void revokingOrExpiryEndsOpenRequestsAndConnections(boolean revoke) {
    String name = "ends-" + revoke;
    postern.sandbox().withPassword(control.client("warm-" + revoke, "1h")).get(api, "/");
    Sandbox sandbox = postern.sandbox().withPassword(control.client(name, revoke ? "1h" : "4s"));
    Tunnel idle = sandbox.tunnel(api, HTTP_1);
    Exchange stream = openStream(sandbox, "/" + name);

    if (revoke) {
      control.command("client", "revoke", name).output();
    }

    assertThatThrownBy(stream::rest).isInstanceOf(Exchange.CutShort.class);
    assertThat(idle.get("/").header("Postern-Reason")).isEqualTo("unknown_client");
    eventually()
        .until(
            () ->
                postern
                    .audit()
                    .events("control")
                    .toString()
                    .contains(revoke ? "client_revoked" : "client_expired"));
  }

  @Test
  void clientsOfTheConfigReloadAndAnyOtherChangeSaysThatItNeedsARestart() {
    String one = "{name: one, policy: test, cidr: 127.0.0.1}";
    Postern proxy =
        setup()
            .config("clients", "[" + one + ", {name: two, policy: test, cidr: 127.0.0.2}]")
            .start();
    Exchange kept = openStream(proxy.sandbox(), "/kept");
    Exchange removed = openStream(proxy.sandbox().from("127.0.0.2"), "/removed");

    edit(
        proxy,
        text ->
            text.replace("two", "three").replace("127.0.0.2", "127.0.0.3")
                + "limits: {askTimeout: 5s}\n");

    assertThatThrownBy(removed::rest).isInstanceOf(Exchange.CutShort.class);
    assertThat(proxy.sandbox().from("127.0.0.2").get(plain, "/").outcome())
        .isEqualTo("403 unknown_client");
    assertThat(proxy.sandbox().from("127.0.0.3").get(plain, "/").outcome()).isEqualTo("200");
    proxy.running().awaitOutput("a restart is needed for: limits");

    edit(proxy, text -> text.replace("cidr: 127.0.0.3", "cidr: nonsense"));
    proxy.running().awaitOutput("keeping the last good clients: .*postern.yaml:\\d+");
    assertThat(proxy.sandbox().from("127.0.0.3").get(plain, "/").outcome()).isEqualTo("200");
    eventually()
        .untilAsserted(
            () ->
                assertThat(proxy.admin("GET", "/metrics").body())
                    .contains("postern_config_load_failed 1", "postern_config_restart_needed 1"));
    assertThat(proxy.audit().events("request"))
        .noneMatch(record -> record.path("path").asText().equals("/kept"));

    edit(proxy, text -> text.replaceAll("clients: .*\n", ""));
    assertThatThrownBy(kept::rest).isInstanceOf(Exchange.CutShort.class);
    assertThat(proxy.sandbox().get(plain, "/").outcome())
        .as("with no client left")
        .isEqualTo("403 unknown_client");
  }

  @Test
  void apiOverTlsNeedsItsTokenAndIsOutOfASandboxsReach() {
    TestCa.Identity identity = lab.ca().issue("control.test");
    Postern proxy =
        setup()
            .config("temporaryClients", "{policies: ['*']}")
            .config(
                "control",
                "{address: '127.0.0.1:0', cert: '%s', key: '%s', tokenSha256: %s}"
                    .formatted(
                        lab.file("crt", identity.certificatePem()),
                        lab.file("key", identity.keyPem()),
                        Hashing.sha256().hashString(TOKEN, UTF_8)))
            .start();
    Site site = lab.site("control.test", proxy.port("control"));
    Function<String, Command> curl =
        token ->
            lab.command(
                "curl",
                "-sS",
                "--cacert",
                lab.ca().certificateFile(),
                "--resolve",
                site.authority() + ":127.0.0.1",
                "-H",
                "Authorization: Bearer " + token,
                "-H",
                "Postern-Actor: scheduler");
    String body = "{\"policy\":\"test\",\"ttl\":\"1h\"}";

    assertThat(curl.apply("wrong").with("-i", "-d", body, site.url("/v1/clients")).output())
        .startsWith("HTTP/1.1 401");
    assertThat(proxy.control().list("clients")).isEmpty();
    JsonNode made =
        Audit.parse(curl.apply(TOKEN).with("-d", body, site.url("/v1/clients")).output());
    assertThat(made.get("by").asText()).isEqualTo("token from 127.0.0.1 for scheduler");

    proxy.reload("allow: [{%s}]", site.rule());
    assertThat(
            proxy
                .sandbox()
                .withPassword(made.get("password").asText())
                .get(site, "/v1/clients")
                .outcome())
        .isEqualTo("403 private_address");
  }

  @Test
  void onlyTheProxysUserCanOpenTheSocket() throws IOException {
    assertThat(Files.getPosixFilePermissions(postern.file("state/control.sock")))
        .isEqualTo(PosixFilePermissions.fromString("rw-------"));
  }

  @Test
  void folderThatTakesNoSocketStopsOnlyAProxyThatNeedsOne() throws IOException {
    Path state = lab.folder();
    Files.createDirectories(state.resolve("control.sock/in-the-way"));
    Setup setup = setup().config("stateDir", state);

    Postern proxy = setup.start();
    assertThat(proxy.sandbox().get(plain, "/").outcome()).isEqualTo("200");
    assertThat(proxy.running().stderr()).contains("no command can grant");
    proxy.stop();

    Running refused = setup.config("temporaryClients", "{policies: [test]}").command("run").run();
    assertThat(refused.exitStatus()).isNotZero();
    assertThat(refused.stderr()).contains("control.sock");
  }

  @Test
  void latestRecordsStayInOrderWhileTheOldestAreDropped() {
    Postern proxy = setup().start();
    Tunnel tunnel = proxy.sandbox().tunnel(api, HTTP_1);
    List<String> paths = IntStream.range(0, 3000).mapToObj(i -> "/" + i + "x".repeat(200)).toList();
    paths.forEach(tunnel::get);
    proxy.audit().request(paths.get(2999));

    List<String> kept =
        proxy.control().list("records").stream()
            .map(record -> record.path("path").asText())
            .toList();

    assertThat(kept.size()).isBetween(500, 2500);
    assertThat(kept).isEqualTo(paths.subList(3000 - kept.size(), 3000));
  }

  @Test
  void everyCallOfTheDescriptionExists() {
    String description =
        lab.command(
                "curl", "-sS", "--unix-socket", "control.sock", "http://postern/v1/openapi.yaml")
            .in(postern.file("state"))
            .output();
    Map<String, Map<String, Map<String, ?>>> api = new Yaml().load(description);

    assertThat(api.get("paths")).hasSizeGreaterThan(8);
    api.get("paths").remove("/v1/openapi.yaml");
    api.get("paths")
        .forEach(
            (path, item) ->
                item.keySet().stream()
                    .filter(key -> !key.equals("parameters"))
                    .forEach(
                        method ->
                            assertThat(
                                    control
                                        .call(
                                            method.toUpperCase(Locale.ROOT),
                                            path.substring(4).replace("{id}", "x"),
                                            "")
                                        .text("error"))
                                .as("%s %s", method, path)
                                .doesNotContain("no such call")));
    assertThat(control.call("PUT", "clients", "").text("error")).contains("no such call");
  }

  private static Exchange openStream(Sandbox sandbox, String path) {
    CompletableFuture<Exchange> served = api.holds(path);
    Exchange stream = sandbox.tunnel(api, HTTP_1).send("GET", path);
    served.orTimeout(30, TimeUnit.SECONDS).join().respond(200).write("first");
    stream.head();
    stream.readThrough("first");
    return stream;
  }

  private static void edit(Postern proxy, UnaryOperator<String> change) {
    Path config = proxy.file("postern.yaml");
    unchecked(
        () ->
            Files.move(
                Files.writeString(proxy.file("next"), change.apply(Files.readString(config))),
                config,
                StandardCopyOption.ATOMIC_MOVE));
  }
}
