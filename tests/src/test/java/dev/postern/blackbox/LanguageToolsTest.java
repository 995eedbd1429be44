package dev.postern.blackbox;

import static dev.postern.kit.Packages.GREETING;
import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Command;
import dev.postern.kit.Head;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Packages;
import dev.postern.kit.Running;
import dev.postern.kit.Site;
import dev.postern.kit.Wire;
import dev.postern.kit.Workstation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The pinned Python, Node, Go and Rust, told of the proxy by {@code postern env} alone. */
@Tag("all-clients")
class LanguageToolsTest {
  private static final String STRICT_GET =
      """
      import ssl, sys, urllib.request
      context = ssl.create_default_context()
      assert context.verify_flags & ssl.VERIFY_X509_STRICT
      print(urllib.request.urlopen(sys.argv[1], context=context).read().decode(), end='')
      """;

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin mirror = lab.origin("mirror.test", HTTP_1);
  static final Origin tunnelled = lab.origin("tunnelled.test", HTTP_1);
  static final Origin storage = lab.origin("storage.test", HTTP_1);
  static final Origin rpc = lab.origin("rpc.test", HTTP_2);
  static final Origin tunnelledRpc = lab.origin("tunnelled-rpc.test", HTTP_2);
  static final List<Head> upgrades = new CopyOnWriteArrayList<>();
  static final Site chat = lab.rawOrigin("chat.test", LanguageToolsTest::echoOneFrame);
  static final Workstation station =
      new Workstation(
          lab.postern(
              """
      allow:
        - {preset: pip, host: '%s/pip', private: [127.0.0.1/32], credential: key}
        - {preset: pip, host: '%1$s/uv', private: [127.0.0.1/32], credential: key}
        - {preset: npm, host: '%1$s/npm', private: [127.0.0.1/32], credential: key}
        - {preset: go, host: '%1$s/go', private: [127.0.0.1/32], credential: key}
        - {preset: cargo, host: '%1$s/cargo', private: [127.0.0.1/32], credential: key}
        - {%s, paths: [/web/**], credential: key}
        - {%s, credential: key}
        - {%s, credential: key}
        - {%s, tunnel: true}
        - {%s, tunnel: true}
        - {%s, methods: [GET, HEAD], paths: [/the-bucket/**]}
      %s""",
              mirror.authority(),
              mirror.rule(),
              rpc.rule(),
              chat.rule(),
              tunnelled.rule(),
              tunnelledRpc.rule(),
              storage.rule(),
              Workstation.CREDENTIALS));

  @Test
  void pipInstallsAWheel() {
    new Packages(lab, mirror).wheel("/pip");
    Path target = lab.folder();

    pip(mirror.url("/pip/simple")).with("--target", target).output();

    assertThat(python("import greeting; print(greeting.TEXT)").in(target).output())
        .contains(GREETING);
    station.assertCarried(mirror, "/pip");
  }

  @Test
  void uvInstallsAWheel() {
    new Packages(lab, mirror).wheel("/uv");
    Path target = lab.folder();

    tool("uv", "pip", "install", "--no-config", "--no-python-downloads", "--target", target)
        .with("--default-index", mirror.url("/uv/simple"), "greeting")
        .output();

    assertThat(python("import greeting; print(greeting.TEXT)").in(target).output())
        .contains(GREETING);
    station.assertCarried(mirror, "/uv");
  }

  @Test
  void pythonVerifiesStrictly() {
    station.onBoth(
        mirror,
        tunnelled,
        "/web/urllib",
        origin ->
            assertThat(python(STRICT_GET, origin.url("/web/urllib")).output()).isEqualTo("ok"));
  }

  @ParameterizedTest
  @CsvSource({"ec, false", "rsa:2048, true"})
  void pythonVerifiesStrictlyUnderAnOperatorsCa(String key, boolean intermediate)
      throws IOException {
    Path files = lab.folder();
    String chain = "";
    Command openssl =
        lab.command("openssl", "req", "-x509", "-newkey", key, "-nodes", "-subj", "/CN=Operator")
            .with("-addext", "keyUsage=critical,keyCertSign", "-keyout", "ca.key")
            .in(files);
    if (key.equals("ec")) {
      openssl.with("-pkeyopt", "ec_paramgen_curve:P-256");
    }
    if (intermediate) {
      var root = new dev.postern.kit.TestCa(lab.folder()).root();
      chain = root.certificatePem();
      openssl.with(
          "-CA", lab.file("root.crt", chain), "-CAkey", lab.file("root.key", root.keyPem()));
    }
    Path certificate = lab.file("ca.crt", openssl.output() + chain);
    Workstation own =
        new Workstation(
            lab.postern("allow: [{%s}]", mirror.rule())
                .config(
                    "ca",
                    "{cert: '%s', key: '%s'}".formatted(certificate, files.resolve("ca.key"))));

    assertThat(own.shell(lab.client("python", "-c", STRICT_GET, mirror.url("/own"))).output())
        .isEqualTo("ok");
  }

  @Test
  void requests() {
    String get = "import requests, sys; print(requests.get(sys.argv[1]).text, end='')";

    station.onBoth(
        mirror,
        tunnelled,
        "/web/requests",
        origin -> assertThat(python(get, origin.url("/web/requests")).output()).isEqualTo("ok"));
  }

  @Test
  void grpc() {
    String call =
        """
        import grpc, sys
        with grpc.secure_channel(sys.argv[1], grpc.ssl_channel_credentials()) as channel:
            print(channel.unary_unary('/test.Echo/Say')(b'ping', timeout=30).decode(), end='')
        """;

    station.onBoth(
        rpc,
        tunnelledRpc,
        "/test.Echo/Say",
        origin -> {
          origin.on(
              "/test.Echo/Say",
              (request, exchange) -> {
                byte[] message = exchange.rest();
                exchange
                    .respond(200, "content-type: application/grpc")
                    .write(message)
                    .end("grpc-status: 0");
              });
          assertThat(python(call, origin.authority()).output()).isEqualTo("ping");
        });
  }

  @Test
  void webSocketsOfPythonAndNode() {
    String url = "wss://" + chat.authority() + "/chat";
    String python =
        """
        import sys, websockets.sync.client
        with websockets.sync.client.connect(sys.argv[1]) as socket:
            socket.send('ping')
            print(socket.recv())
        """;
    String node =
        """
        const socket = new WebSocket(process.argv[1]);
        socket.onopen = () => socket.send('ping');
        socket.onmessage = message => { console.log(message.data); socket.close(); };
        """;

    assertThat(python(python, url).output()).isEqualTo("ping\n");
    assertThat(tool("node", "-e", node, url).output()).isEqualTo("ping\n");

    assertThat(upgrades).hasSize(2).allSatisfy(station::assertHasToken);
    station.assertRecorded(chat, "/chat", 2);
  }

  @Test
  void nodeFetch() {
    String get = "fetch(process.argv[1]).then(reply => reply.text()).then(console.log)";

    station.onBoth(
        mirror,
        tunnelled,
        "/web/fetch",
        origin ->
            assertThat(tool("node", "-e", get, origin.url("/web/fetch")).output())
                .isEqualTo("ok\n"));
  }

  @Test
  void npmInstallsAndAuditsAScopedPackage() {
    new Packages(lab, mirror).npm();
    Path project = lab.file("package.json", "{}").getParent();

    assertThat(npm(mirror.url("/npm/")).in(project).output()).contains("found 0 vulnerabilities");

    assertThat(tool("node", "-p", "require('@acme/greeting')").in(project).output())
        .contains(GREETING);
    station.assertCarried(mirror, "/npm");
  }

  @Test
  void goGetsAModuleFromAStorageHost() throws IOException {
    new Packages(lab, mirror).goModule(storage, "/the-bucket/3f9a");
    Path project = lab.file("go.mod", "module app.test/app\n").getParent();
    Path telemetry = Files.createDirectories(project.resolve(".config/go/telemetry"));
    Files.writeString(telemetry.resolve("mode"), "off");

    tool("go", "get", "-modcacherw", "code.test/greeting")
        .in(project)
        .env("HOME", project)
        .env("GOPATH", lab.folder())
        .env("GOMODCACHE", project.resolve("modules"))
        .env("GOPROXY", mirror.url("/go"))
        .env("GOSUMDB", "off")
        .env("GOTOOLCHAIN", "local")
        .output();

    assertThat(project.resolve("modules/code.test/greeting@v1.0.0/greeting.go"))
        .content()
        .contains(GREETING);
    station.assertCarried(mirror, "/go");
    assertThat(storage.lastRequest().headerNames()).doesNotContain("authorization");
  }

  @Test
  void cargoVendorsACrate() {
    String manifest =
        """
        package = {name = 'app', version = '1.0.0', edition = '2021'}
        lib = {path = 'lib.rs'}
        dependencies = {greeting = {version = '1', registry = 'mirror'}}
        """;

    station.onBoth(
        mirror,
        tunnelled,
        "/cargo",
        origin -> {
          new Packages(lab, origin).crate();
          Path project = lab.file("Cargo.toml", manifest).getParent();
          tool("cargo", "vendor")
              .env("CARGO_REGISTRIES_MIRROR_INDEX", "sparse+" + origin.url("/cargo/index/"))
              .in(project)
              .output();
          assertThat(project.resolve("vendor/greeting/lib.rs")).content().contains(GREETING);
        });
  }

  @Test
  void npmShowsWhyItWasDenied() {
    Running npm = npm("https://denied.test/").in(lab.file("package.json", "{}").getParent()).run();

    assertThat(npm.stderr()).contains("no rule allows denied.test");
  }

  @Test
  void pipShowsWhyItWasDenied() {
    // pip never shows a body, and shows the status line of an index page only under -vv.
    Running index = pip("https://denied.test/simple").with("-vv").run();
    Running file =
        pip("https://denied.test/simple")
            .with("https://denied.test/other-1.0-py3-none-any.whl")
            .run();

    assertThat(index.stdout()).contains("host_not_allowed");
    assertThat(file.stderr()).contains("host_not_allowed");
  }

  /** Accepts a WebSocket, returns its first short text frame, and answers its closing. */
  private static void echoOneFrame(Wire wire) {
    Head request = wire.head();
    upgrades.add(request);
    String key = request.header("Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
    byte[] accept =
        unchecked(() -> MessageDigest.getInstance("SHA-1")).digest(key.getBytes(US_ASCII));
    wire.send("HTTP/1.1 101 Switching Protocols\nUpgrade: websocket\nConnection: Upgrade\n")
        .send("Sec-WebSocket-Accept: " + Base64.getEncoder().encodeToString(accept) + "\n\n");
    for (int frame = 0; frame < 2; frame++) {
      String start = wire.read(6);
      char[] payload = wire.read(start.charAt(1) & 127).toCharArray();
      for (int i = 0; i < payload.length; i++) {
        payload[i] ^= start.charAt(2 + i % 4);
      }
      wire.sendExactly(start.substring(0, 1) + (char) payload.length + new String(payload));
    }
  }

  private static Command pip(String index) {
    return tool(
            "python",
            "-m",
            "pip",
            "install",
            "--disable-pip-version-check",
            "--index-url",
            index,
            "greeting")
        .env("PIP_CONFIG_FILE", "/dev/null");
  }

  private static Command npm(String registry) {
    return tool(
        "npm",
        "install",
        "--no-update-notifier",
        "--no-fund",
        "--registry",
        registry,
        "@acme/greeting");
  }

  private static Command python(String program, Object... arguments) {
    return tool("python", "-c", program).with(arguments);
  }

  private static Command tool(String program, Object... arguments) {
    return station.shell(lab.client(program, arguments));
  }
}
