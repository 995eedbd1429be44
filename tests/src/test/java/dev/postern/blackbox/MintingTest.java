package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.CorporateProxy;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Load;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.RsaKey;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.Site;
import dev.postern.kit.TokenIssuer;
import dev.postern.kit.Tunnel;
import dev.postern.kit.Vault;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What holds for every minted token, shown on OAuth2. */
class MintingTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final String SECRET = "cl1ent+secret/" + TokenIssuer.random();
  static final String PRIVATE = "private: [127.0.0.0/8]";
  static Vault vault;

  final TokenIssuer issuer = new TokenIssuer();
  final Origin login = lab.origin("login.test", HTTP_1);
  final Origin api = lab.origin("api.test", HTTP_2);
  final Path secretFile = lab.file("secret", SECRET + "\n");

  @BeforeAll
  static void startVault() {
    vault = lab.vault();
  }

  @BeforeEach
  void serve() {
    login.on("/token", issuer);
    api.on("/data", issuer::api);
  }

  Setup proxy(String oauth2, String more) {
    return lab.postern(
        """
        allow:
          - {%1$s, paths: [/data], credential: crm}
          - {%1$s, paths: [/public]}
        credentials:
          crm: {oauth2: {clientId: agents, %2$s}, %3$s}
        """,
        api.rule(), oauth2, more);
  }

  String atLogin(String more) {
    return "tokenUrl: '%s', %s, %s".formatted(login.url("/token"), PRIVATE, more);
  }

  String withSecret() {
    return "clientSecret: {file: '%s'}".formatted(secretFile);
  }

  static List<String> logOf(Postern postern) {
    return postern.running().stderr().lines().filter(line -> line.contains("secret from")).toList();
  }

  @Test
  void twoHundredFirstRequestsCauseOneMintAndOthersCauseNone() {
    Postern postern =
        proxy(atLogin(withSecret() + ", scopes: [read, list], parameters: {audience: crm}"), "")
            .start();
    Sandbox sandbox = postern.sandbox();
    assertThat(sandbox.get(api, "/public").status()).isEqualTo(200);
    assertThat(sandbox.get(api, "/denied").status()).isEqualTo(403);
    assertThat(issuer.asked).isEmpty();
    issuer.beforeAnswer =
        () ->
            eventually()
                .until(() -> postern.admin("GET", "/metrics").body().contains("open_requests 200"));

    List<Exchange> waiting =
        Stream.generate(() -> sandbox.tunnel(api, HTTP_2))
            .limit(4)
            .flatMap(tunnel -> Stream.generate(() -> tunnel.send("GET", "/data")).limit(50))
            .toList();

    assertThat(waiting).allSatisfy(one -> assertThat(one.reply().status()).isEqualTo(200));
    assertThat(issuer.asked)
        .containsExactly(
            new TokenIssuer.Asked(
                Sandbox.basic("agents", URLEncoder.encode(SECRET, UTF_8)),
                Map.of(
                    "grant_type", "client_credentials", "scope", "read list", "audience", "crm")));
  }

  @Test
  void noRequestFailsUnderLoadAcrossThreeExpiries() {
    issuer.lifeSeconds = 4;
    Sandbox sandbox = proxy(atLogin(withSecret()), "").start().sandbox();

    try (Load load = new Load()) {
      for (int i = 0; i < 8; i++) {
        Tunnel tunnel = sandbox.tunnel(api, HTTP_2);
        load.repeat("get", 5, () -> assertThat(tunnel.get("/data").outcome()).isEqualTo("200"));
      }
      eventually()
          .until(() -> issuer.tokens.values().stream().filter(Instant.now()::isAfter).count() >= 3);
      load.awaitRounds(5);
      assertThat(load.failures()).isEmpty();
    }
  }

  @Test
  void aTokenLastsUntilA401OrUntilItsInputChangesOrGoes() throws IOException {
    vault.recordCalls();
    vault.store("crm", SECRET);
    Postern postern =
        proxy(
                atLogin(
                    "clientAuth: post, clientSecret: {vault: {path: secret/agents/crm, field: token}}"),
                "ttl: 400ms")
            .vault(vault)
            .start();
    Sandbox sandbox = postern.sandbox();
    eventually()
        .until(
            () ->
                sandbox.get(api, "/data").status() == 200
                    && vault.answers("read", "secret/data/agents/crm").size() > 3);
    assertThat(issuer.asked).hasSize(1);

    issuer.tokens.clear();
    assertThat(sandbox.get(api, "/data").status()).isEqualTo(401);
    eventually().until(() -> sandbox.get(api, "/data").status() == 200);
    assertThat(issuer.asked).hasSize(2);

    vault.store("crm", "next-" + SECRET);
    eventually().until(() -> sandbox.get(api, "/data").status() == 200 && issuer.asked.size() == 3);
    assertThat(issuer.asked.get(2).form())
        .containsEntry("client_id", "agents")
        .containsEntry("client_secret", "next-" + SECRET);

    vault.delete("secret/metadata/agents/crm");
    eventually().until(() -> sandbox.get(api, "/data").status() == 503);
    assertThat(logOf(postern)).singleElement().asString().contains("there is no secret at");
  }

  @Test
  void aTokenIsKeptForEachClientWhereItsInputIs() {
    vault.store("a", "a-" + SECRET);
    vault.store("b", "b-" + SECRET);
    Sandbox sandbox =
        proxy(
                atLogin(
                    "clientAuth: post, clientSecret: {vault: {path: 'secret/agents/{client}', field: token}}"),
                "")
            .vault(vault)
            .config("clients", CLIENTS)
            .start()
            .sandbox();

    assertThat(tokensOfTwoClients(sandbox)).hasSize(2);
    assertThat(issuer.asked)
        .extracting(asked -> asked.form().get("client_secret"))
        .containsExactly("a-" + SECRET, "b-" + SECRET);
  }

  @Test
  void aTokenFromADynamicSecretIsNotShared() {
    vault.write("sys/mounts/transit", "{'type': 'transit'}");
    Sandbox sandbox =
        proxy(
                atLogin(
                    "clientSecret: {vault: {path: transit/random/24, method: POST, field: random_bytes}}"),
                "")
            .vault(vault)
            .config("clients", CLIENTS)
            .start()
            .sandbox();

    assertThat(tokensOfTwoClients(sandbox)).hasSize(2);
    assertThat(issuer.asked).hasSize(2).doesNotHaveDuplicates();
  }

  static final String CLIENTS =
      "[{name: a, policy: test, cidr: 127.0.0.2/32}, {name: b, policy: test, cidr: 127.0.0.3/32}]";

  Set<String> tokensOfTwoClients(Sandbox sandbox) {
    Set<String> sent = new HashSet<>();
    for (String address : List.of("127.0.0.2", "127.0.0.3", "127.0.0.2", "127.0.0.3")) {
      assertThat(sandbox.from(address).get(api, "/data").outcome()).isEqualTo("200");
      sent.add(api.lastRequest().header("Authorization"));
    }
    return sent;
  }

  @Test
  void aRefusingIssuerFailsOnlyItsRuleAndIsLoggedOnceWithoutWhatItQuotes() {
    issuer.fault =
        (request, exchange) ->
            TokenIssuer.json(
                exchange,
                401,
                "{'error': 'invalid_client', 'error_description': 'Bad secret %s in %s, trace %s'}"
                    .formatted(SECRET, request.header("Authorization"), TokenIssuer.random()));
    Postern postern = proxy(atLogin(withSecret()), "").start();
    Sandbox sandbox = postern.sandbox();

    Tunnel tunnel = sandbox.tunnel(api, HTTP_2);
    int requests = 0;
    for (; issuer.asked.size() < 3 && requests < 100_000; requests++) {
      assertThat(tunnel.get("/data").outcome()).isEqualTo("503 secret_unavailable");
    }

    assertThat(requests).as("requests for three tries at the issuer").isBetween(4, 99_999);
    assertThat(sandbox.get(api, "/public").status()).isEqualTo(200);
    assertThat(logOf(postern))
        .singleElement()
        .asString()
        .endsWith("answered 401 (invalid_client: Bad secret * in Basic * trace *)");
    issuer.fault = null;
    eventually().until(() -> sandbox.get(api, "/data").status() == 200);
  }

  @Test
  void aTokenServesToItsEndWhileItsIssuerIsDown() {
    issuer.lifeSeconds = 6;
    Postern postern = proxy(atLogin(withSecret()), "").start();
    Sandbox sandbox = postern.sandbox();
    assertThat(sandbox.get(api, "/data").status()).isEqualTo(200);
    issuer.fault = (request, exchange) -> exchange.respond(503).end();

    eventually().until(() -> !sandbox.get(api, "/data").outcome().equals("200"));

    assertThat(sandbox.get(api, "/data").outcome()).isEqualTo("503 secret_unavailable");
    assertThat(logOf(postern).get(0)).contains("Still using", "answered 503");
  }

  @Test
  void ownCallsPassTheAddressGuardVerifyTlsAndFollowNoRedirect() {
    Origin impostor = lab.origin("impostor.test", HTTP_1, lab.ca().issue("other.test"));
    impostor.on("/token", issuer);
    login.redirects("/moved", login.url("/token"));
    login.on("/huge", (request, exchange) -> exchange.respond(200).write(new byte[2 << 20]).end());
    login.on(
        "/forged",
        (request, exchange) -> TokenIssuer.json(exchange, 200, "{'access_token': 'a\\r\\nX: 1'}"));
    Map<String, String> causes =
        Map.of(
            "'%s'".formatted(login.url("/token")), "\"private\" does not open",
            "'%s', %s".formatted(impostor.url("/token"), PRIVATE), "upstream_tls",
            "'%s', %s".formatted(login.url("/moved"), PRIVATE), "no redirect is followed",
            "'%s', %s".formatted(login.url("/huge"), PRIVATE), "longer than 1 MiB",
            "'%s', %s".formatted(login.url("/forged"), PRIVATE), "holds a line break");
    Postern postern = lab.postern("allow: []").start();

    causes.forEach(
        (url, cause) -> {
          postern.reload(
              "allow: {%s, credential: crm}\ncredentials: {crm: {oauth2: {clientId: a, %s, tokenUrl: %s}}}",
              api.rule(), withSecret(), url);
          assertThat(postern.sandbox().get(api, "/data").outcome())
              .isEqualTo("503 secret_unavailable");
          assertThat(postern.running().stderr()).containsOnlyOnce(cause);
        });

    assertThat(issuer.asked).isEmpty();
    assertThat(api.requests()).isEmpty();
  }

  @Test
  void ownCallsLeaveThroughTheUpstreamProxy() {
    CorporateProxy gateway = lab.own(new CorporateProxy("postern", "gateway-password"));
    Origin outside = lab.origin("unused.test", HTTP_2, lab.ca().issue("login.example"));
    outside.on("/token", issuer);
    Site published = gateway.publishes(outside, "login.example", 443);
    Sandbox sandbox =
        proxy("tokenUrl: '%s', %s".formatted(published.url("/token"), withSecret()), "")
            .upstream("proxy", "'http://postern:gateway-password@127.0.0.1:" + gateway.port() + "'")
            .upstream("noProxy", "[api.test]")
            .start()
            .sandbox();

    assertThat(sandbox.get(api, "/data").outcome()).isEqualTo("200");
    assertThat(gateway.requests()).containsExactly("CONNECT login.example:443");
  }

  @Test
  void aRotatingRefreshTokenIsWrittenToVaultEvenAfterAFailure() {
    issuer.refreshToken = TokenIssuer.random();
    String path = "secret/data/agents/refresh/crm";
    vault.write(path, "{'data': {'token': '%s', 'owner': 'ops'}}".formatted(issuer.refreshToken));
    vault.shippedPolicy("postern");
    Setup setup =
        proxy(atLogin("refreshToken: {vault: {path: secret/agents/refresh/crm, field: token}}"), "")
            .vault(vault)
            .env("VAULT_TOKEN", vault.tokenWith("postern,postern-refresh"));
    Postern first = setup.start();

    assertThat(first.sandbox().get(api, "/data").status()).isEqualTo(200);
    assertThat(first.running().stderr()).contains("may not update " + path);
    issuer.tokens.clear();
    eventually().until(() -> first.sandbox().get(api, "/data").status() == 200);
    vault.shippedPolicy("postern-refresh");
    eventually()
        .until(() -> vault.read(path).at("/data/data/token").asText().equals(issuer.refreshToken));
    first.stop();

    assertThat(setup.start().sandbox().get(api, "/data").status()).isEqualTo(200);
    assertThat(vault.read(path).at("/data/data/token").asText()).isEqualTo(issuer.refreshToken);
    assertThat(vault.read(path).at("/data/data/owner").asText()).isEqualTo("ops");
    assertThat(issuer.asked).hasSize(3).doesNotHaveDuplicates();
  }

  @Test
  void aRotatingRefreshTokenInAFileServesThisRunAndIsNeverSentTwice() throws IOException {
    issuer.refreshToken = SECRET;
    Postern postern = proxy(atLogin("refreshToken: {file: '" + secretFile + "'}"), "").start();
    Sandbox sandbox = postern.sandbox();
    assertThat(sandbox.get(api, "/data").status()).isEqualTo(200);

    issuer.tokens.clear();
    eventually().until(() -> sandbox.get(api, "/data").status() == 200);

    assertThat(issuer.asked).hasSize(2).doesNotHaveDuplicates();
    assertThat(postern.running().stderr()).containsOnlyOnce("must live in Vault");
    assertThat(Files.readString(secretFile)).isEqualTo(SECRET + "\n");
  }

  @Test
  void aServiceAccountSignsItsAssertionAndOnlyThenIsALibraryLoaded() throws Exception {
    RsaKey key = new RsaKey();
    Path classes = lab.folder().resolve("classes");
    Sandbox sandbox =
        lab.postern(
                """
                allow:
                  - {%1$s, paths: [/data], credential: google}
                  - {%1$s, paths: [/stored], credential: stored}
                credentials:
                  stored: {file: '%2$s'}
                  google: {oauth2: {serviceAccount: {file: '%3$s'}, scopes: [a, b], %4$s}}
                """,
                api.rule(),
                secretFile,
                lab.file("key.json", key.serviceAccount(login.url("/token"))),
                PRIVATE)
            .env("JAVA_TOOL_OPTIONS", "-Xlog:class+load:file=" + classes)
            .start()
            .sandbox();
    assertThat(sandbox.get(api, "/stored").status()).isEqualTo(200);
    assertThat(Files.readString(classes))
        .contains("dev.postern.aws.SigV4Scheme")
        .doesNotContain("com.nimbusds", "software.amazon");

    assertThat(sandbox.get(api, "/data").status()).isEqualTo(200);

    Map<String, String> form = issuer.asked.get(0).form();
    assertThat(form).containsEntry("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
    JsonNode claims = key.verify(form.get("assertion")).orElseThrow();
    assertThat(Stream.of("iss", "aud", "scope").map(name -> claims.path(name).asText()))
        .containsExactly("agents@project.example", login.url("/token"), "a b");
    assertThat(Files.readString(classes))
        .contains("com.nimbusds")
        .doesNotContain("software.amazon");
  }
}
