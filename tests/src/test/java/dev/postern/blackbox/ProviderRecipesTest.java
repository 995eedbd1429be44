package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.postern.kit.Audit;
import dev.postern.kit.Command;
import dev.postern.kit.JwtIssuer;
import dev.postern.kit.Lab;
import dev.postern.kit.Network;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Recipes;
import dev.postern.kit.Setup;
import dev.postern.kit.TestCa;
import dev.postern.testkit.ReservedPorts;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.yaml.snakeyaml.Yaml;

/** Starts each config of docs/guides/providers.md, and plays that provider's side. */
class ProviderRecipesTest {
  private static final Recipes PAGE = new Recipes("docs/guides/providers.md");
  private static final String KEY = "api-key-0123456789";
  private static final String DECOY = "127.0.0.3";

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final Origin plain = lab.plainOrigin("plain.test");
  static final TestCa.Identity own = lab.ca().issue("127.0.0.1");
  static final Path publicCa = lab.ca().certificateFile();

  @Test
  void anOrchestratorMakesAndRevokesAClientForEachRun() throws Exception {
    String token = "control-token-0123456789abcdef";
    byte[] hash = MessageDigest.getInstance("SHA-256").digest(token.getBytes(UTF_8));
    String control = "127.0.0.1:" + ReservedPorts.next();
    Postern postern =
        setup("control:", "0.0.0.0:9443", control, "HASH", HexFormat.of().formatHex(hash)).start();
    String create = edit(PAGE.block("\"ttl\""), "postern.corp.example:9443", control);
    String revoke = edit(PAGE.block("DELETE"), "postern.corp.example:9443", control);

    assertThat(orchestrator(create, "guess").run().stderr()).contains("401");
    String password = Audit.parse(orchestrator(create, token).output()).path("password").asText();
    String proxy = "https://agent:" + password + "@127.0.0.1:" + postern.port("TLS");
    curl(postern, "-x", proxy, api.url("/run")).output();
    assertServed(postern, "/run", "run-42");

    orchestrator(revoke, token).output();
    curl(postern, "-x", proxy, api.url("/revoked")).run();
    assertRefused(postern, "unknown_client", "/revoked");
  }

  @Test
  void e2bAsksBySocksForANameOrAnAddress() throws Exception {
    Postern postern = setup("0.0.0.0:1080").start();
    String login = "agent:" + postern.control().client("run-1", "1h");
    String at = "@127.0.0.1:" + postern.port();
    String byAddress = "socks5://" + login + at;
    try (ServerSocketChannel decoy = decoy(api.port());
        ServerSocketChannel plainDecoy = decoy(plain.port())) {
      String toDecoy = api.authority() + ":" + DECOY;

      curl(postern, "-x", "socks5h://" + login + at, api.url("/name")).output();
      assertServed(postern, "/name", "run-1");

      curl(postern, "-x", byAddress, "--resolve", toDecoy, api.url("/address")).output();
      assertServed(postern, "/address", "run-1");

      curl(postern, "-x", byAddress, "--resolve", plain.authority() + ":" + DECOY)
          .with(plain.url("/host"))
          .output();
      assertThat(plain.targets()).contains("/host");

      curl(postern, "-x", byAddress, "--resolve", "api.test:" + plain.port() + ":" + DECOY)
          .with("https://api.test:" + plain.port() + "/port")
          .run();
      assertRefused(postern, "host_not_allowed", "/port");

      curl(postern, "-x", byAddress, "-k", api.named(DECOY).url("/nameless")).run();
      assertRefused(postern, "bad_request", "/nameless");

      curl(postern, "-x", "socks5://agent:guess" + at, "--resolve", toDecoy, "-k")
          .with(api.url("/e2b-stranger"))
          .run();
      assertRefused(postern, "unknown_client", "/e2b-stranger");

      assertThat(decoy.accept()).isNull();
      assertThat(plainDecoy.accept()).isNull();
    }
  }

  @Test
  void daytonaSetsTheProxyVariables() {
    Postern postern = setup("maxTtl: 2h").start();
    String url =
        edit(PAGE.span("${password}"), "postern.corp.example:3129", address(postern, "TLS"));
    String password = postern.control().client("run-2", "1h");

    curl(postern, api.url("/daytona"))
        .env("HTTPS_PROXY", edit(url, "${password}", password))
        .output();
    assertServed(postern, "/daytona", "run-2");

    curl(postern, api.url("/daytona-stranger"))
        .env("HTTPS_PROXY", edit(url, "${password}", "guess"))
        .run();
    assertRefused(postern, "unknown_client", "/daytona-stranger");
  }

  @Test
  void modalRelaysRawTlsToTheSidecar() {
    // Transparent TLS is for port 443, which the origin can have only in a namespace.
    Network sidecar = new Network(lab);
    sidecar.serve(api, "127.0.0.4", 443);
    Postern postern =
        setup("transparent:", "192.0.2.0/24", "127.0.0.2/32")
            .upstream("hosts", "{api.test: 127.0.0.4}")
            .startIn(sidecar);
    String relay =
        trust(postern) + "curl -sS --connect-to ::" + address(postern, "HTTPS") + " \"$@\"";

    sidecar
        .command("sh", "-ec", relay, "sh", "--interface", "127.0.0.2", "https://api.test/modal")
        .output();
    assertServed(postern, "/modal", "sandbox");

    sidecar.command("sh", "-ec", relay, "sh", "https://api.test/modal-stranger").run();
    assertRefused(postern, "unknown_client", "/modal-stranger");
  }

  @Test
  void vercelForwardsWithItsSignedToken() {
    JwtIssuer vercel = new JwtIssuer();
    Origin keys = lab.origin("issuer.test", HTTP_1);
    vercel.serveOn(keys);
    Postern postern =
        setup(
                "vercel-forwarded-",
                "https://oidc.vercel.com/acme/.well-known/jwks",
                keys.url("/jwks") + "\n      private: [127.0.0.1/32]")
            .start();

    assertThat(forwardAsVercel(postern, vercel, "team_1", "/vercel?page=2")).isEqualTo("ok");
    assertThat(api.lastRequest().target()).isEqualTo("/vercel?page=2");
    assertServed(postern, "/vercel", "vercel/sbx_1");

    forwardAsVercel(postern, vercel, "team_2", "/vercel-stranger");
    assertRefused(postern, "unknown_client", "/vercel-stranger");
  }

  @Test
  void aCloudflareWorkerForwardsWithAPassword() {
    Postern postern = setup("tokenHeader: sandbox-token").start();
    String password = postern.control().client("run-3", "1h");
    api.redirects("/worker", plain.url("/followed"));
    Path worker =
        lab.file(
            "worker.mjs",
            edit(
                    PAGE.block("function forward"),
                    "postern.corp.example",
                    address(postern, "forwarded"))
                + """
                const request = new Request(process.argv[2], { method: "POST", body: "{}" });
                console.log((await forward(request, process.argv[3])).status);
                """);

    assertThat(node(worker, api.url("/worker"), password)).startsWith("30");
    assertServed(postern, "/worker", "run-3");
    assertThat(api.lastRequest().method()).isEqualTo("POST");
    assertThat(plain.targets()).doesNotContain("/followed");

    assertThat(node(worker, api.url("/worker-stranger"), "guess")).startsWith("403");
    assertRefused(postern, "unknown_client", "/worker-stranger");
  }

  /** The page's config that holds this text, moved to loopback. The policy would reach a decoy. */
  private static Setup setup(String text, String... replacements) {
    String config =
        edit(PAGE.block(text), replacements)
            .replaceAll("0\\.0\\.0\\.0:\\d+", "127.0.0.1:0")
            .replace("policies/", "policy.yaml")
            .replace("fullchain.pem", lab.file("tls.crt", own.certificatePem()).toString())
            .replace("privkey.pem", lab.file("tls.key", own.keyPem()).toString());
    Setup setup =
        lab.postern(
                """
                credentials: {key: {fromEnv: KEY, inject: bearer}}
                allow:
                  - {host: '%s', private: [127.0.0.0/8], credential: key}
                  - {host: api.test, private: [127.0.0.0/8], credential: key}
                  - {host: '%s', private: [127.0.0.0/8]}
                  - {host: '%s', private: [127.0.0.0/8]}
                """,
                api.authority(), plain.authority(), api.named(DECOY).authority())
            .env("KEY", KEY);
    Map<String, Object> sections = new Yaml().load(config);
    sections.forEach((key, value) -> setup.config(key, new ObjectMapper().valueToTree(value)));
    return setup;
  }

  /** Replaces texts, which come by turns with their replacements, and names the lab's policy. */
  private static String edit(String code, String... replacements) {
    String edited = code.replace("coding-agent", "test");
    for (int i = 0; i < replacements.length; i += 2) {
      assertThat(edited).contains(replacements[i]);
      edited = edited.replace(replacements[i], replacements[i + 1]);
    }
    return edited;
  }

  private static String address(Postern postern, String kind) {
    return "127.0.0.1:" + postern.port(kind);
  }

  private static String trust(Postern postern) {
    return edit(PAGE.block("SSL_CERT_FILE"), "/etc/postern", postern.file("state").toString());
  }

  private static Command curl(Postern postern, Object... arguments) {
    return lab.command("sh", "-ec", trust(postern) + "curl -sS \"$@\"", "sh")
        .with("--proxy-cacert", publicCa)
        .with(arguments);
  }

  private static Command orchestrator(String script, String token) {
    return lab.command("sh", "-ec", script).env("token", token).env("CURL_CA_BUNDLE", publicCa);
  }

  private static String node(Object... arguments) {
    return lab.client("node", arguments).env("NODE_EXTRA_CA_CERTS", publicCa).output();
  }

  private static String forwardAsVercel(
      Postern postern, JwtIssuer vercel, String team, String path) {
    Map<String, Object> claims = JwtIssuer.claims("shared", "team_id", team, "project_id", "prj_1");
    claims.put("iss", "https://oidc.vercel.com/acme");
    claims.put("aud", "https://postern.corp.example");
    claims.put("sandbox_id", "sbx_1");
    String token = vercel.sign(Map.of("alg", "RS256", "kid", vercel.keyId()), claims);
    return lab.command("curl", "-sS", "--cacert", publicCa)
        .with("-H", "Vercel-Forwarded-Scheme: https", "-H", "Vercel-Forwarded-Host: " + api.host())
        .with("-H", "Vercel-Forwarded-Port: " + api.port(), "-H", "Vercel-Forwarded-Path: " + path)
        .with("-H", "Vercel-Sandbox-Oidc-Token: " + token)
        .with("https://" + address(postern, "forwarded") + path)
        .output();
  }

  /** A connection to it would wait in its backlog, where {@code accept} finds it. */
  private static ServerSocketChannel decoy(int port) throws Exception {
    ServerSocketChannel decoy = ServerSocketChannel.open();
    decoy.configureBlocking(false);
    return decoy.bind(
        new InetSocketAddress(NetUtil.createInetAddressFromIpAddressString(DECOY), port));
  }

  private static void assertServed(Postern postern, String path, String client) {
    assertThat(api.lastRequest().target()).startsWith(path);
    assertThat(api.lastRequest().header("Authorization")).isEqualTo("Bearer " + KEY);
    assertThat(postern.audit().request(path).at("/client/name").asText()).isEqualTo(client);
  }

  /** By the reason alone, since a refused tunnel's record has no path. */
  private static void assertRefused(Postern postern, String reason, String path) {
    eventually()
        .untilAsserted(
            () ->
                assertThat(postern.audit().events("request"))
                    .extracting(record -> record.path("reason").asText())
                    .contains(reason));
    assertThat(api.targets()).doesNotContain(path);
  }
}
