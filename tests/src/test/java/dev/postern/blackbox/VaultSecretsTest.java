package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.Tunnel;
import dev.postern.kit.Vault;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What is read from a real Vault's KV engine, how often, and for whom. */
class VaultSecretsTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final List<String> NAMES =
      List.of("cold", "rotated", "rejected", "echoed", "nofield", "empty", "broken", "absent");
  static final Origin api = lab.origin("api.test", HTTP_2);
  static Vault vault;
  static Postern postern;
  static Sandbox sandbox;

  @BeforeAll
  static void start() {
    vault = lab.vault();
    vault.shippedPolicy("postern");
    vault.recordCalls();
    vault.write("secret/data/agents/nofield", "{'data': {'other': 'hidden-value'}}");
    vault.store("empty", "");
    vault.store("broken", "hidden-value\r\nX-Injected: hidden-too");
    postern =
        lab.postern(
                """
                allow:
                %2$s
                  - {%1$s, paths: [/own], credential: own}
                  - {%1$s, paths: [/deleted], credential: deleted}
                credentials:
                %3$s
                  own: {vault: {path: "secret/agents/clients/{client}", field: token}}
                  deleted: {vault: {path: secret/agents/deleted, field: token}, ttl: 300ms}
                """,
                api.rule(),
                forEachName("  - {" + api.rule() + ", paths: [/NAME], credential: NAME}"),
                forEachName("  NAME: {vault: {path: secret/agents/NAME, field: token}, ttl: 1h}"))
            .config(
                "clients",
                "[{name: one, policy: test, cidr: 127.0.0.1}, {name: two, policy: test, cidr: 127.0.0.2},"
                    + " {name: three, policy: test, cidr: 127.0.0.3}]")
            .env("VAULT_ADDR", vault.address())
            .env("VAULT_TOKEN", vault.tokenWith("postern"))
            .start();
    sandbox = postern.sandbox();
  }

  static String forEachName(String line) {
    return NAMES.stream().map(name -> line.replace("NAME", name)).collect(Collectors.joining("\n"));
  }

  @Test
  void fiveHundredColdRequestsCauseOneRead() {
    vault.store("cold", "cold-value");
    List<Tunnel> tunnels = Stream.generate(() -> sandbox.tunnel(api, HTTP_2)).limit(10).toList();

    List<Exchange> requests =
        IntStream.range(0, 500).mapToObj(i -> tunnels.get(i % 10).send("GET", "/cold")).toList();

    assertThat(requests).extracting(request -> request.reply().outcome()).containsOnly("200");
    assertThat(tokensSentTo("/cold")).hasSize(500).containsOnly("Bearer cold-value");
    assertThat(reads("cold")).isEqualTo(1);
  }

  @Test
  void originsRefusalBringsInARotatedSecretLongBeforeItsTtl() {
    vault.store("rotated", "old-value");
    assertThat(sandbox.get(api, "/rotated").outcome()).isEqualTo("200");

    vault.store("rotated", "new-value");
    acceptsOnly("/rotated", "new-value");

    Tunnel tunnel = sandbox.tunnel(api, HTTP_2);
    assertThat(tunnel.get("/rotated").outcome()).isEqualTo("401");
    eventually().until(() -> tunnel.get("/rotated").outcome().equals("200"));
    assertThat(reads("rotated")).isEqualTo(2);
  }

  @Test
  void floodOfRefusalsDoesNotBecomeAFloodOfReads() {
    vault.store("rejected", "wrong-value");
    acceptsOnly("/rejected", "another-value");
    Tunnel tunnel = sandbox.tunnel(api, HTTP_2);

    for (int i = 0; i < 100; i++) {
      assertThat(tunnel.get("/rejected").outcome()).isEqualTo("401");
    }

    assertThat(reads("rejected")).isBetween(1, 5);
  }

  @Test
  void previousValueIsStillMaskedAfterARotation() {
    vault.store("echoed", "value-before");
    sandbox.get(api, "/echoed");
    vault.store("echoed", "value-after");
    acceptsOnly("/echoed", "value-after");
    Tunnel tunnel = sandbox.tunnel(api, HTTP_2);
    eventually().until(() -> tunnel.get("/echoed").status() == 200);

    api.on(
        "/echoed",
        (request, origin) -> origin.respond(200).write("value-before,value-after").end());

    assertThat(tunnel.get("/echoed").body()).isEqualTo("************,***********");
  }

  @Test
  void secretThatWasSentBeforeARestartIsMaskedOnAnotherRule() {
    vault.store("earlier", "sent-before-the-restart");
    vault.store("later", "used-after-the-restart");
    Setup setup =
        lab.postern(
                """
                allow: [{%1$s, paths: /store, credential: earlier}, {%1$s, credential: later}]
                credentials:
                  earlier: {vault: {path: secret/agents/earlier, field: token}}
                  later: {vault: {path: secret/agents/later, field: token}}
                """,
                api.rule())
            .vault(vault);
    Postern first = setup.start();
    first.sandbox().get(api, "/store");
    first.stop();
    String stored = api.lastRequest().header("Authorization");
    api.on("/stored", (request, origin) -> origin.respond(200).write(stored).end());

    assertThat(setup.start().sandbox().get(api, "/stored").body()).matches("Bearer \\*{23}");
  }

  @Test
  void eachClientGetsItsOwnSecretOrNone() {
    vault.store("clients/one", "value-of-one");
    vault.store("clients/two", "value-of-two");

    for (String address : List.of("127.0.0.1", "127.0.0.2", "127.0.0.1")) {
      sandbox.from(address).get(api, "/own");
    }

    assertThat(sandbox.from("127.0.0.3").get(api, "/own").outcome())
        .isEqualTo("503 secret_unavailable");
    assertThat(tokensSentTo("/own"))
        .containsExactly("Bearer value-of-one", "Bearer value-of-two", "Bearer value-of-one");
  }

  @Test
  void deletedSecretGetsNoGraceTime() {
    vault.store("deleted", "short-lived");
    Tunnel tunnel = sandbox.tunnel(api, HTTP_2);
    assertThat(tunnel.get("/deleted").outcome()).isEqualTo("200");

    vault.delete("secret/data/agents/deleted");

    eventually().until(() -> tunnel.get("/deleted").outcome().equals("503 secret_unavailable"));
  }

  @ParameterizedTest
  @CsvSource({
    "nofield, no such field",
    "empty, is empty",
    "broken, line break",
    "absent, no secret"
  })
  void unfitValueIsRefusedAndTheOperatorIsToldWhy(String name, String cause) {
    Reply reply = sandbox.get(api, "/" + name);

    assertThat(reply.outcome()).isEqualTo("503 secret_unavailable");
    assertThat(reply.toString()).doesNotContain("secret/agents", "hidden");
    assertThat(api.targets()).doesNotContain("/" + name);
    postern.running().awaitOutput("secret/agents/" + name + ".*" + cause);
    assertThat(postern.running().stderr()).doesNotContain("hidden");
  }

  static void acceptsOnly(String path, String value) {
    api.on(
        path,
        (request, origin) ->
            origin
                .respond(request.header("Authorization").equals("Bearer " + value) ? 200 : 401)
                .end());
  }

  static List<String> tokensSentTo(String target) {
    return api.requests().stream()
        .filter(request -> request.target().equals(target))
        .map(request -> request.header("Authorization"))
        .toList();
  }

  static int reads(String name) {
    return vault.answers("read", "secret/data/agents/" + name).size();
  }
}
