package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Broker;
import dev.postern.kit.Exchange;
import dev.postern.kit.Head;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.Traffic;
import dev.postern.kit.Tunnel;
import dev.postern.kit.Vault;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Dynamic secrets from a real Vault, at an origin that accepts only those with a live lease. */
class LeaseTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final String POLICIES = "postern,postern-dynamic,broker";
  static final String CLUSTER = "kubernetes/creds/agents";
  static final Origin api = lab.origin("api.test", HTTP_2);
  static Vault vault;
  static Broker broker;
  static Sandbox sandbox;

  @BeforeAll
  static void start() {
    vault = lab.vault();
    vault.shippedPolicy("postern");
    vault.shippedPolicy("postern-dynamic");
    vault.policy("broker", "path \"broker/creds/*\" { capabilities = [\"read\"] }");
    vault.recordCalls();
    broker = new Broker(lab, vault, "4s");
    mountKubernetesEngine();
    api.on(
        "/broker",
        (request, origin) -> origin.respond(broker.knows(secretOf(request)) ? 200 : 401).end());
    sandbox =
        setup("renewed", "leaseIdle: 2s")
            .env("VAULT_TOKEN", vault.tokenWith(POLICIES))
            .start()
            .sandbox();
  }

  /** An engine that takes POST with parameters, before a stand-in that mints hour-long tokens. */
  static void mountKubernetesEngine() {
    Origin cluster = lab.plainOrigin("cluster.test");
    cluster.on(
        "/api/v1/namespaces/work/serviceaccounts/agent/token",
        (request, origin) -> {
          origin.rest();
          String jwt =
              Stream.of(
                      "{\"alg\":\"RS256\"}",
                      "{\"iat\":1,\"exp\":3601}",
                      UUID.randomUUID().toString())
                  .map(
                      part ->
                          Base64.getUrlEncoder()
                              .withoutPadding()
                              .encodeToString(part.getBytes(UTF_8)))
                  .collect(Collectors.joining("."));
          origin.respond(201, "Content-Type: application/json");
          origin.write("{\"status\":{\"token\":\"" + jwt + "\"}}").end();
        });
    vault.write("sys/mounts/kubernetes", "{'type': 'kubernetes'}");
    vault.write(
        "kubernetes/config",
        "{'kubernetes_host': 'http://127.0.0.1:%d', 'service_account_jwt': 'none', 'disable_local_ca_jwt': true}"
            .formatted(cluster.port()));
    vault.write(
        "kubernetes/roles/agents",
        "{'allowed_kubernetes_namespaces': 'work', 'service_account_name': 'agent', 'token_default_ttl': '1h'}");
  }

  static Setup setup(String role, String vaultKeys) {
    return lab.postern(
            """
            allow:
              - {%1$s, paths: [/broker, /events], credential: user}
              - {%1$s, paths: [/cluster], credential: cluster}
            credentials:
              user: {vault: {path: %2$s, field: username}}
              cluster:
                vault:
                  path: kubernetes/creds/agents
                  field: service_account_token
                  method: POST
                  parameters: {kubernetes_namespace: work}
            """,
            api.rule(), broker.role("agents-" + role))
        .config(
            "clients",
            "[{name: one, policy: test, cidr: 127.0.0.1}, {name: two, policy: test, cidr: 127.0.0.2}]")
        .config("vault", "{address: '" + vault.address() + "', " + vaultKeys + "}");
  }

  @Test
  void leaseOfARevokedClientIsRevoked() {
    Postern proxy =
        setup("renewed", "leaseIdle: 1h")
            .config("temporaryClients", "{policies: [test]}")
            .env("VAULT_TOKEN", vault.tokenWith(POLICIES))
            .start();
    Sandbox run =
        proxy.sandbox().from("127.0.0.3").withPassword(proxy.control().client("run", "1h"));
    List<String> before = vault.leases(CLUSTER);
    secretSentBy(run.tunnel(api, HTTP_2), "/cluster");
    assertThat(vault.leases(CLUSTER)).isNotEmpty().isNotEqualTo(before);

    proxy.control().change("DELETE", "clients/run", "");

    eventually().until(() -> before.containsAll(vault.leases(CLUSTER)));
  }

  @Test
  void leaseOfAnIdleClientIsRevokedWhileABusyClientKeepsItsOwn() {
    Tunnel busy = sandbox.tunnel(api, HTTP_2);
    Tunnel idle = sandbox.from("127.0.0.2").tunnel(api, HTTP_2);
    String busyToken = secretSentBy(busy, "/cluster");
    List<String> busyLease = vault.leases(CLUSTER);
    String idleToken = secretSentBy(idle, "/cluster");
    assertThat(idleToken).isNotEqualTo(busyToken);
    assertThat(vault.leases(CLUSTER)).hasSize(2);

    // These leases last an hour, so only a revocation ends one.
    eventually()
        .until(
            () -> {
              assertThat(secretSentBy(busy, "/cluster")).isEqualTo(busyToken);
              return vault.leases(CLUSTER).equals(busyLease);
            });

    assertThat(secretSentBy(idle, "/cluster")).isNotIn(idleToken, busyToken);
    eventually().until(() -> vault.leases(CLUSTER).isEmpty());
  }

  @Test
  void leaseInUseIsRenewedRatherThanReplaced() {
    Tunnel tunnel = sandbox.tunnel(api, HTTP_2);
    String user = secretSentBy(tunnel, "/broker");

    List<String> outcomes =
        Traffic.during(
            () -> tunnel.get("/broker"),
            () -> eventually().until(() -> renewalsOf("broker/creds/agents-renewed") >= 2));

    assertThat(outcomes).containsOnly("200");
    assertThat(secretSentBy(tunnel, "/broker")).isEqualTo(user);
    assertThat(vault.answers("read", "broker/creds/agents-renewed")).hasSize(1);
  }

  @Test
  void openStreamKeepsItsLeaseRenewedUntilItEnds() {
    String path = "broker/creds/agents-streamed";
    Postern postern =
        setup("streamed", "leaseIdle: 1s").env("VAULT_TOKEN", vault.tokenWith(POLICIES)).start();
    var held = api.holds("/events");
    Exchange stream = postern.sandbox().tunnel(api, HTTP_2).send("GET", "/events");
    Exchange origin = eventually().until(() -> held.getNow(null), Objects::nonNull);
    origin.respond(200, "Content-Type: text/event-stream").write("data: first\n\n");
    assertThat(stream.head().status()).isEqualTo(200);
    stream.readThrough("first\n\n");
    String user = secretOf(api.lastRequest());

    eventually().until(() -> renewalsOf(path) >= 2 || !broker.knows(user));
    assertThat(broker.knows(user)).as("the stream's user exists").isTrue();

    origin.end();
    stream.rest();
    eventually().until(() -> !broker.knows(user));
    assertThat(vault.answers("read", path)).hasSize(1);
    postern.stop();
  }

  @Test
  void secretIsLeasedAgainBeforeItDiesWithTheLoginToken() {
    Postern postern =
        setup("moved", "auth: " + vault.appRole("short", POLICIES, "6s", "6s")).start();
    Tunnel tunnel = postern.sandbox().tunnel(api, HTTP_2);
    String first = secretSentBy(tunnel, "/broker");
    List<String> tokens = vault.leases("auth/short/login");
    assertThat(tokens).isNotEmpty();

    List<String> outcomes =
        Traffic.during(
            () -> tunnel.get("/broker"),
            () -> {
              eventually().until(() -> !broker.knows(first));
              eventually()
                  .until(
                      () -> vault.leases("auth/short/login").stream().noneMatch(tokens::contains));
            });

    assertThat(outcomes).containsOnly("200");
    postern.stop();
  }

  @Test
  void leasesAreRevokedOnShutdown() {
    eventually().until(() -> vault.leases(CLUSTER).isEmpty());
    Postern postern =
        setup("ended", "leaseIdle: 1h").env("VAULT_TOKEN", vault.tokenWith(POLICIES)).start();
    postern.sandbox().get(api, "/cluster");
    postern.sandbox().from("127.0.0.2").get(api, "/cluster");
    assertThat(vault.leases(CLUSTER)).hasSize(2);

    assertThat(postern.stop()).isZero();

    eventually().until(() -> vault.leases(CLUSTER).isEmpty());
  }

  static long renewalsOf(String path) {
    return vault.answers("update", "sys/leases/renew").stream()
        .filter(call -> call.at("/request/data/lease_id").asText().startsWith(path))
        .count();
  }

  static String secretSentBy(Tunnel client, String target) {
    assertThat(client.get(target).outcome()).isEqualTo("200");
    return secretOf(api.lastRequest());
  }

  static String secretOf(Head request) {
    return request.header("Authorization").substring("Bearer ".length());
  }
}
