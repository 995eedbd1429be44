package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Desk;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.TestCa;
import dev.postern.kit.Tools;
import dev.postern.kit.Tunnel;
import dev.postern.kit.Vault;
import dev.postern.kit.Vault.AppRole;
import dev.postern.testkit.ReservedPorts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Ways to a Vault: mutual TLS, standbys, namespaces and a long round trip. */
class VaultConnectionTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_2);
  static final int TLS_PORT = ReservedPorts.next();
  static final String TLS_ADDRESS = "https://127.0.0.1:" + TLS_PORT;
  static Vault vault;

  @BeforeAll
  static void start() {
    TestCa.Identity server = lab.ca().issue("127.0.0.1");
    String listener =
        """
        listener "tcp" {
          address = "127.0.0.1:%d"
          tls_cert_file = "%s"
          tls_key_file = "%s"
          tls_client_ca_file = "%s"
          tls_require_and_verify_client_cert = true
        }
        """
            .formatted(
                TLS_PORT,
                lab.file("crt", server.certificatePem()),
                lab.file("key", server.keyPem()),
                lab.ca().certificateFile());
    vault = lab.own(new Vault(lab, listener));
    vault.shippedPolicy("postern");
    vault.store("api", "stored-in-vault");
  }

  static Setup reading(String path, String address) {
    return lab.postern(
            """
            allow: [{%s, credential: key}]
            credentials: {key: {vault: {path: "%s", field: token}}}
            """,
            api.rule(), path)
        .env("VAULT_ADDR", address)
        .env("VAULT_TOKEN", vault.token());
  }

  static void assertServed(Postern postern, String secret) {
    assertThat(postern.sandbox().get(api, "/").outcome())
        .as(postern.running().stderr())
        .isEqualTo("200");
    assertThat(api.lastRequest().header("Authorization")).isEqualTo("Bearer " + secret);
  }

  static Origin standby(Origin origin, String active) {
    origin.on(
        "/",
        (request, exchange) -> {
          exchange.rest();
          exchange.respond(307, "Location: " + active + request.target()).end();
        });
    return origin;
  }

  static Origin.Script json(String body) {
    return (request, exchange) -> {
      exchange.rest();
      exchange.respond(200).write(body.replace('\'', '"')).end();
    };
  }

  @Test
  void clientCertificateAndAFolderOfRootsAreUsedAndReread() throws IOException {
    Path roots =
        lab.file("other.pem", new TestCa(lab.folder()).root().certificatePem()).getParent();
    Files.copy(
        lab.ca().certificateFile(),
        Files.createDirectory(roots.resolve("corp")).resolve("root.pem"));
    TestCa.Identity expired = lab.ca().issueExpired("postern.test");
    Path cert = lab.file("client.crt", expired.certificatePem());
    Path key = lab.file("client.key", expired.keyPem());
    Postern postern =
        reading("secret/agents/api", TLS_ADDRESS)
            .env("VAULT_CAPATH", roots.toString())
            .env("VAULT_CLIENT_CERT", cert.toString())
            .env("VAULT_CLIENT_KEY", key.toString())
            .start();
    assertThat(postern.sandbox().get(api, "/").outcome()).isEqualTo("503 secret_unavailable");
    assertThat(postern.running().stderr()).contains("VAULT_CLIENT_CERT");

    TestCa.Identity renewed = lab.ca().issue("postern.test");
    Files.writeString(cert, renewed.certificatePem());
    Files.writeString(key, renewed.keyPem());

    eventually().until(() -> postern.sandbox().get(api, "/").status() == 200);
  }

  @Test
  void commandOfExecCannotReadTheClientKeyOrAddARoot() throws IOException {
    Tools.require("bwrap");
    TestCa.Identity client = lab.ca().issue("postern.test");
    Desk desk =
        new Desk(lab)
            .write("client.crt", client.certificatePem())
            .write("client.key", client.keyPem())
            .write("roots/root.pem", Files.readString(lab.ca().certificateFile()))
            .write(
                "postern.yaml",
                "version: 1\nvault: {address: '%s', clientCert: client.crt, clientKey: client.key}\n"
                    .formatted(TLS_ADDRESS));

    String seen =
        desk.command("tool/bin/postern", "exec", "--config", "postern.yaml", "--", "sh", "-c")
            .with("cat client.crt client.key; env; touch roots/mine.pem; true")
            .env("VAULT_CAPATH", desk.path("roots"))
            .output();

    assertThat(seen).contains("BEGIN CERTIFICATE").doesNotContain("PRIVATE KEY", "VAULT_");
    assertThat(desk.path("roots/mine.pem")).doesNotExist();
  }

  @Test
  void standbysRedirectIsFollowedForLoginsAndReads() {
    Origin standby = standby(lab.plainOrigin("127.0.0.1"), vault.address());
    String auth = vault.appRole("redirected", "postern", "1h", "1h");
    Postern postern =
        reading("secret/agents/api", standby.url(""))
            .config("vault", "{auth: " + auth + "}")
            .start();

    assertServed(postern, "stored-in-vault");
  }

  @Test
  void tokenNeverFollowsARedirectToCleartext() {
    Origin cleartext = lab.plainOrigin("127.0.0.1");
    Origin standby = standby(lab.origin("127.0.0.1", HTTP_1), cleartext.url(""));
    Postern postern =
        reading("secret/agents/api", standby.url(""))
            .env("VAULT_CACERT", lab.ca().certificateFile().toString())
            .start();

    assertThat(postern.sandbox().get(api, "/").outcome()).isEqualTo("503 secret_unavailable");
    assertThat(cleartext.connections()).isEmpty();
    assertThat(postern.running().stderr()).contains("downgrade");
  }

  @Test
  void standbyThatIsBehindIsAskedAgainWithTheSameToken() {
    Origin standby = lab.plainOrigin("127.0.0.1");
    AtomicInteger lookups = new AtomicInteger();
    standby.on(
        "/v1/auth/approle/login",
        json("{'auth': {'client_token': 'new', 'lease_duration': 3600}}"));
    standby.on(
        "/v1/auth/token/",
        (request, exchange) ->
            exchange.respond(lookups.incrementAndGet() < 3 ? 412 : 200).write("{}").end());
    standby.on("/v1/sys/internal/ui/mounts/", json("{'data': {'type': 'kv', 'path': 'kv/'}}"));
    standby.on("/v1/kv/api", json("{'data': {'token': 'from-a-standby'}}"));
    Postern postern =
        reading("kv/api", standby.url(""))
            .config(
                "vault",
                "{auth: %s}"
                    .formatted(
                        new AppRole("approle", lab.file("r", "r"), lab.file("s", "s")).auth()))
            .start();

    assertServed(postern, "from-a-standby");
    postern.stop();
    assertThat(standby.targets())
        .containsOnlyOnce("/v1/auth/approle/login", "/v1/auth/token/revoke-self");
  }

  @Test
  void pathMayStartWithAChildNamespace() {
    Origin enterprise = lab.plainOrigin("127.0.0.1");
    enterprise.on("/", json("{}"));
    enterprise.on(
        "/v1/sys/internal/ui/mounts/team/secret/api",
        json(
            "{'data': {'type': 'kv', 'path': 'admin/team/secret/', 'options': {'version': '2'}}}"));
    enterprise.on("/v1/team/secret/data/api", json("{'data': {'data': {'token': 'of-the-team'}}}"));

    assertServed(
        reading("team/secret/api", enterprise.url("")).env("VAULT_NAMESPACE", "admin").start(),
        "of-the-team");
    assertThat(enterprise.lastRequest().header("X-Vault-Namespace")).isEqualTo("admin");
  }

  @Test
  void hundredsOfColdClientsAreAllServedByADistantVault() {
    Origin distant = lab.plainOrigin("127.0.0.1");
    distant.on(
        "/",
        (request, exchange) -> {
          Thread.sleep(250);
          json("{'data': {'type': 'kv', 'path': 'kv/', 'token': 'worth-the-wait'}}")
              .run(request, exchange);
        });
    List<String> addresses =
        IntStream.range(0, 400)
            .mapToObj(i -> "127.0." + (1 + i / 200) + "." + (1 + i % 200))
            .toList();
    Sandbox sandbox =
        reading("kv/{client}", distant.url(""))
            .config(
                "clients",
                addresses.stream()
                    .map(a -> "{name: c" + a + ", policy: test, cidr: " + a + "}")
                    .toList())
            .start()
            .sandbox();
    List<Tunnel> clients =
        addresses.stream().map(a -> sandbox.from(a).tunnel(api, HTTP_1)).toList();

    List<Exchange> requests = clients.stream().map(client -> client.send("GET", "/")).toList();

    assertThat(
            requests.stream()
                .collect(
                    Collectors.groupingBy(
                        request -> request.reply().outcome(), Collectors.counting())))
        .isEqualTo(Map.of("200", 400L));
  }
}
