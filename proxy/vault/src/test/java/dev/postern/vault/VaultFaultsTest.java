package dev.postern.vault;

import static com.github.tomakehurst.wiremock.client.WireMock.aResponse;
import static com.github.tomakehurst.wiremock.client.WireMock.equalTo;
import static com.github.tomakehurst.wiremock.client.WireMock.equalToJson;
import static com.github.tomakehurst.wiremock.client.WireMock.get;
import static com.github.tomakehurst.wiremock.client.WireMock.getRequestedFor;
import static com.github.tomakehurst.wiremock.client.WireMock.okJson;
import static com.github.tomakehurst.wiremock.client.WireMock.post;
import static com.github.tomakehurst.wiremock.client.WireMock.postRequestedFor;
import static com.github.tomakehurst.wiremock.client.WireMock.temporaryRedirect;
import static com.github.tomakehurst.wiremock.client.WireMock.urlEqualTo;
import static com.github.tomakehurst.wiremock.client.WireMock.urlMatching;
import static com.github.tomakehurst.wiremock.core.WireMockConfiguration.options;
import static dev.postern.engine.secret.SecretsRig.VALUE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.github.tomakehurst.wiremock.WireMockServer;
import com.github.tomakehurst.wiremock.client.ResponseDefinitionBuilder;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.engine.secret.SecretsRig;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a real Vault will not do on demand. */
class VaultFaultsTest {
  private static final SecretRef REF = VaultRig.token("kv/app");
  private static final String GOOD = "{\"data\":{\"token\":\"" + VALUE + "\"}}";

  private final WireMockServer vault =
      new WireMockServer(options().bindAddress("127.0.0.1").dynamicPort());
  private SecretsRig rig;

  private static Map<String, String> at(int port) {
    return Map.of(
        "VAULT_ADDR", "http://127.0.0.1:" + port + "/",
        "VAULT_TOKEN", VALUE + "-login",
        "VAULT_NAMESPACE", "eng/agents");
  }

  @BeforeEach
  void start() throws Exception {
    vault.start();
    vault.stubFor(
        get(urlMatching("/v1/sys/internal/ui/mounts/.*"))
            .willReturn(okJson("{\"data\":{\"type\":\"kv\",\"path\":\"kv/\"}}")));
    rig = VaultRig.open(at(vault.port()));
  }

  @AfterEach
  void stop() {
    rig.close();
    vault.stop();
  }

  private String refusalOf(ResponseDefinitionBuilder answer) throws Exception {
    vault.stubFor(get("/v1/kv/app").willReturn(answer));
    try (SecretsRig cold = VaultRig.open(at(vault.port()))) {
      return cold.refusal(REF);
    }
  }

  @Test
  void fiveHundredWaitersCauseOneReadInTheNamespace() {
    vault.stubFor(get("/v1/kv/app").willReturn(okJson(GOOD).withFixedDelay(200)));

    rig.start(REF).cancel(true);
    var waiters = Stream.generate(() -> rig.start(REF)).limit(500).parallel().toList();

    assertThat(waiters)
        .allSatisfy(w -> assertThat(w.join().value().reveal()).asString().isEqualTo(VALUE));
    vault.verify(
        1,
        getRequestedFor(urlEqualTo("/v1/kv/app"))
            .withHeader("X-Vault-Namespace", equalTo("eng/agents")));
  }

  @Test
  void kubernetesLoginRereadsItsTokenAndStaysInTheNamespace(@TempDir Path folder) throws Exception {
    String login = "/v1/auth/clusters/east/login";
    vault.stubFor(
        post(login)
            .willReturn(okJson("{\"auth\":{\"client_token\":\"t\",\"lease_duration\":60}}")));
    vault.stubFor(get("/v1/kv/app").willReturn(okJson(GOOD)));
    Path jwt = folder.resolve("token");
    VaultSettings settings =
        new VaultSettings(
            URI.create("http://127.0.0.1:" + vault.port()),
            null,
            null,
            "eng",
            new VaultAuth.Kubernetes("clusters/east", "postern", jwt),
            Duration.ZERO,
            Duration.ofMinutes(10));

    try (SecretsRig pod = VaultRig.open(settings, Map.of(), Duration.ofSeconds(30))) {
      for (String content : List.of("first", "second")) {
        Files.writeString(jwt, content);
        pod.pass(SecretsRig.TTL);
        assertThat(pod.read(REF)).isEqualTo(VALUE);
        vault.verify(
            postRequestedFor(urlEqualTo(login))
                .withHeader("X-Vault-Namespace", equalTo("eng"))
                .withoutHeader("X-Vault-Token")
                .withRequestBody(
                    equalToJson("{\"role\":\"postern\",\"jwt\":\"" + content + "\"}")));
      }
    }
  }

  @Test
  void vaultThatTurnsSlowHoldsNoRequestWithAValueInGrace() {
    vault.stubFor(get("/v1/kv/app").willReturn(okJson(GOOD)));
    rig.read(REF);
    vault.stubFor(get("/v1/kv/app").willReturn(okJson(GOOD).withFixedDelay(20_000)));
    rig.pass(SecretsRig.TTL.plusSeconds(1));

    assertThat(rig.read(REF)).isEqualTo(VALUE);
    assertThat(rig.log).as("the read has not timed out yet").isEmpty();
  }

  @Test
  void badAnswersAreNeverQuoted() throws Exception {
    assertThat(refusalOf(aResponse().withStatus(503).withBody(GOOD))).contains("sealed");
    assertThat(refusalOf(aResponse().withStatus(403).withBody(GOOD))).contains("403");
    assertThat(refusalOf(okJson(VALUE))).endsWith("not JSON");
    assertThat(refusalOf(okJson("{\"data\":{\"token\":null}}"))).endsWith("no such field");
    assertThat(refusalOf(okJson("{\"data\":{\"token\":" + GOOD + "}}"))).endsWith("not a string");
  }

  @Test
  void nothingIsReadFromAMountThatVaultDoesNotDescribe() throws Exception {
    vault.stubFor(
        get(urlMatching("/v1/sys/internal/ui/mounts/.*")).willReturn(aResponse().withStatus(404)));

    assertThat(refusalOf(okJson(GOOD))).contains("404");
    vault.verify(0, getRequestedFor(urlEqualTo("/v1/kv/app")));
  }

  @Test
  void redirectsInACircleAreGivenUp() throws Exception {
    assertThat(refusalOf(temporaryRedirect("/v1/kv/app").withStatus(307))).contains("one redirect");
    vault.verify(2, getRequestedFor(urlEqualTo("/v1/kv/app")));
  }

  @ParameterizedTest
  @CsvSource({
    "https://a.test, https://b.test/v1/x, true",
    "https://a.test, /v1/x, true",
    "http://a.test, http://b.test/v1/x, true",
    "http://localhost, http://[::1]:8200/v1/x, true",
    "http://127.0.0.1, https://b.test/v1/x, true",
    "https://a.test, http://a.test/v1/x, false",
    "https://127.0.0.1, http://127.0.0.1/v1/x, false",
    "http://127.0.0.1, http://b.test/v1/x, false",
    "http://a.test, file:///v1/x, false",
    "https://a.test, https://a b/, false"
  })
  void redirectNeverExposesAToken(URI from, String location, boolean followed) {
    assertThat(
            catchThrowableOfType(
                    SecretUnavailable.class, () -> VaultApi.redirectTarget(from, location))
                == null)
        .isEqualTo(followed);
  }

  @Test
  void valueWithATtlOfItsOwnGetsNoGrace() {
    vault.stubFor(
        get(urlMatching("/v1/sys/internal/ui/mounts/.*"))
            .willReturn(okJson("{\"data\":{\"type\":\"database\",\"path\":\"kv/\"}}")));
    vault.stubFor(
        get("/v1/kv/app").willReturn(okJson("{\"data\":{\"token\":\"static\",\"ttl\":60}}")));
    rig.read(REF);
    vault.stubFor(get("/v1/kv/app").willReturn(aResponse().withStatus(503)));

    rig.pass(Duration.ofSeconds(58));
    assertThat(rig.read(REF)).isEqualTo("static");
    rig.pass(Duration.ofSeconds(2));
    assertThat(rig.refusal(REF)).contains("sealed");
  }

  @Test
  void vaultThatIsDownFailsReadsButNotTheStart() throws Exception {
    vault.stop();

    assertThat(rig.refusal(REF)).endsWith("cannot be reached");
  }

  @Test
  void vaultThatHangsMeetsTheDeadline() throws Exception {
    try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        SecretsRig hurried =
            VaultRig.open(
                VaultRig.settings(at(silent.getLocalPort())), Map.of(), Duration.ofMillis(200))) {
      hurried.refusal(REF);

      // The token's first lookup times out too, and may be logged last.
      assertThat(hurried.log)
          .anySatisfy(
              line -> assertThat(line).contains("kv/app").endsWith("did not finish in time"));
    }
  }

  @Test
  void unusableSettingsStopTheStart(@TempDir Path folder) throws Exception {
    Path notPem = Files.writeString(folder.resolve("ca.pem"), "hello");
    String address = "https://127.0.0.1:" + vault.port();

    for (Map<String, String> environment :
        Stream.of(
                Map.of("VAULT_ADDR", "127.0.0.1:8200"),
                Map.of("VAULT_ADDR", address, "VAULT_CAPATH", folder.toString()),
                Map.of("VAULT_ADDR", address, "VAULT_CLIENT_CERT", notPem.toString()),
                Map.of("VAULT_ADDR", "https://me:" + VALUE + "@127.0.0.1"),
                Map.of("VAULT_ADDR", address, "VAULT_TOKEN", VALUE + "\nx"),
                Map.of("VAULT_ADDR", address, "VAULT_CACERT", notPem.toString()),
                Map.of("VAULT_ADDR", address, "VAULT_CACERT", notPem + ".gone"))
            .toList()) {
      assertThatThrownBy(() -> VaultRig.open(environment))
          .isInstanceOf(Misconfigured.class)
          .hasMessageNotContaining(VALUE);
    }
  }
}
