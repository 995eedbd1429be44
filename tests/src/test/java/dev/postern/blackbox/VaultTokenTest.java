package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Audit;
import dev.postern.kit.Broker;
import dev.postern.kit.Head;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.Traffic;
import dev.postern.kit.Tunnel;
import dev.postern.kit.Vault;
import dev.postern.kit.Vault.AppRole;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Instant;
import java.util.Base64;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A real Vault's limits on logins, tokens and values, directly and through a real Vault Proxy. */
class VaultTokenTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final String POLICIES = "postern,engines";
  static final Origin api = lab.origin("api.test", HTTP_2);
  static Vault vault;
  static Broker broker;

  @BeforeAll
  static void start() {
    vault = lab.vault();
    vault.shippedPolicy("postern");
    vault.policy(
        "engines",
        """
        path "broker/creds/*" { capabilities = ["read"] }
        path "identity/oidc/token/*" { capabilities = ["read"] }
        """);
    vault.recordCalls();
    vault.store("api", "stored-in-vault");
    broker = new Broker(lab, vault, "1h");
    broker.role("agents");
    api.on(
        "/leased",
        (request, origin) -> origin.respond(broker.knows(secretOf(request)) ? 200 : 401).end());
  }

  static String secretOf(Head request) {
    return request.header("Authorization").substring("Bearer ".length());
  }

  static Setup setup(String address) {
    return lab.postern(
            """
            allow:
              - {%1$s, paths: [/stored], credential: stored}
              - {%1$s, paths: [/leased], credential: leased}
              - {%1$s, paths: [/signed], credential: signed}
              - {%1$s, paths: [/forbidden], credential: forbidden}
            credentials:
              stored: {vault: {path: secret/agents/api, field: token}, ttl: 300ms}
              leased: {vault: {path: broker/creds/agents, field: username}}
              signed: {vault: {path: identity/oidc/token/brief, field: token}}
              forbidden: {vault: {path: secret/others, field: token}}
            """,
            api.rule())
        .config(
            "clients",
            "[{name: one, policy: test, cidr: 127.0.0.1}, {name: two, policy: test, cidr: 127.0.0.2}]")
        .env("VAULT_ADDR", address);
  }

  static Setup setup(String address, AppRole role) {
    return setup(address).config("vault", "{auth: " + role.auth() + "}");
  }

  static AppRole role(String mount) {
    return vault.mountAppRole(mount, POLICIES, "1h", "1h");
  }

  static int logins(AppRole role) {
    return vault.answers("update", "auth/" + role.mount() + "/login").size();
  }

  static String newToken(String options) {
    return vault
        .write("auth/token/create", "{'policies': ['postern', 'engines'], " + options + "}")
        .at("/auth/client_token")
        .asText();
  }

  @Test
  void staleSecretIdIsSentOnceAndANewOneIsTakenUp() throws IOException {
    AppRole role = role("stale");
    String good = Files.readString(role.secretIdFile());
    Files.writeString(role.secretIdFile(), "destroyed-long-ago");
    Postern postern = setup(vault.address(), role).start();
    Tunnel agent = postern.sandbox().tunnel(api, HTTP_2);

    eventually()
        .until(
            () -> {
              assertThat(agent.get("/stored").outcome()).isEqualTo("503 secret_unavailable");
              return logins(role) > 1 || postern.running().stderr().contains("could lock the role");
            });
    assertThat(logins(role)).isEqualTo(1);

    Files.writeString(role.secretIdFile(), good);
    eventually().until(() -> agent.get("/stored").status() == 200);
  }

  @Test
  void restartsWithAStaleSecretIdLeaveTheRoleOpenToOthers() throws IOException {
    AppRole role = role("restarted");
    String good = Files.readString(role.secretIdFile()).strip();
    Files.writeString(role.secretIdFile(), "destroyed-long-ago");
    Setup failing = setup(vault.address(), role).config("ca", "{vault: {mount: pki}}");

    for (int start = 0; start < 5; start++) {
      assertThat(failing.command("run").run().stderr()).contains("400 to the login");
    }

    assertThat(vault.admits(role.mount(), Files.readString(role.roleIdFile()).strip(), good))
        .isTrue();
  }

  @Test
  void periodicTokenIsRenewedBeforeAnyRequest() {
    String token = newToken("'period': '8s'");
    Postern idle = setup(vault.address()).env("VAULT_TOKEN", token).start();

    eventually()
        .until(
            () ->
                vault.answers("update", "auth/token/renew-self").stream()
                    .anyMatch(
                        call -> call.at("/response/auth/client_token").asText().equals(token)));

    assertThat(idle.sandbox().get(api, "/stored").outcome()).isEqualTo("200");
  }

  @Test
  void leasesOutliveTheUsesOfARolesTokens() {
    AppRole role = role("counted");
    vault.write(role.path(), "{'token_num_uses': 6}");
    Tunnel agent = setup(vault.address(), role).start().sandbox().tunnel(api, HTTP_2);
    assertThat(agent.get("/leased").outcome()).isEqualTo("200");
    String user = secretOf(api.lastRequest());

    eventually().until(() -> agent.get("/stored").status() == 200 && logins(role) >= 4);

    assertThat(broker.knows(user)).isTrue();
    assertThat(agent.get("/leased").outcome()).isEqualTo("200");
  }

  @Test
  void givenTokensLastUseIsNotSpentUnderALease() {
    String token = newToken("'ttl': '1h', 'num_uses': 7");
    Postern postern =
        setup(vault.address()).config("vault", "{grace: 0}").env("VAULT_TOKEN", token).start();
    Tunnel agent = postern.sandbox().tunnel(api, HTTP_2);
    assertThat(agent.get("/leased").outcome()).isEqualTo("200");

    eventually().until(() -> agent.get("/stored").status() == 503);

    assertThat(agent.get("/leased").outcome()).isEqualTo("200");
    assertThat(
            vault
                .write("auth/token/lookup", "{'token': '" + token + "'}")
                .at("/data/num_uses")
                .asInt())
        .isPositive();
    assertThat(postern.running().stderr()).contains("num_uses");
  }

  @Test
  void valueWithNoLeaseIsReplacedBeforeItsOwnTtlEnds() {
    vault.write("identity/oidc/key/agents", "{'allowed_client_ids': '*'}");
    vault.write("identity/oidc/role/brief", "{'key': 'agents', 'ttl': '4s'}");
    api.on(
        "/signed",
        (request, origin) -> {
          byte[] claims = Base64.getUrlDecoder().decode(secretOf(request).split("\\.", -1)[1]);
          long end = Audit.parse(new String(claims, UTF_8)).path("exp").asLong();
          origin.respond(Instant.now().getEpochSecond() < end ? 200 : 401).end();
        });
    Tunnel agent = setup(vault.address(), role("signed")).start().sandbox().tunnel(api, HTTP_2);

    assertThat(
            Traffic.during(
                () -> agent.get("/signed"),
                () ->
                    eventually()
                        .until(
                            () -> vault.answers("read", "identity/oidc/token/brief").size() > 1)))
        .containsOnly("200");
  }

  @Test
  void vaultProxysOwnTokenServesEachClientItsOwnLeaseAcrossItsLogins() {
    AppRole role = vault.mountAppRole("auto", POLICIES, "8s", "8s");
    Sandbox one = setup(vault.proxy(role, "true")).start().sandbox();

    assertThat(one.get(api, "/leased").outcome()).isEqualTo("200");
    String first = secretOf(api.lastRequest());
    assertThat(one.from("127.0.0.2").get(api, "/leased").outcome()).isEqualTo("200");
    assertThat(secretOf(api.lastRequest())).isNotEqualTo(first);

    Tunnel agent = one.tunnel(api, HTTP_2);
    assertThat(
            Traffic.during(
                () -> agent.get("/leased"), () -> eventually().until(() -> !broker.knows(first))))
        .containsOnly("200");
  }

  @Test
  void forbiddenPathBehindVaultProxysCacheRevokesNoLease() {
    Sandbox sandbox = setup(vault.proxy(role("unused"), "false"), role("cached")).start().sandbox();
    assertThat(sandbox.get(api, "/leased").outcome()).isEqualTo("200");
    String first = secretOf(api.lastRequest());

    assertThat(sandbox.get(api, "/forbidden").outcome()).isEqualTo("503 secret_unavailable");

    assertThat(sandbox.from("127.0.0.2").get(api, "/leased").outcome()).isEqualTo("200");
    assertThat(secretOf(api.lastRequest())).isNotEqualTo(first);
    assertThat(broker.knows(first)).isTrue();
  }

  @Test
  void loginBehindAVaultProxyThatForcesItsTokenIsRefusedWithTheReason() {
    Postern postern = setup(vault.proxy(role("forcing"), "force"), role("ignored")).start();

    assertThat(postern.sandbox().get(api, "/stored").outcome()).isEqualTo("503 secret_unavailable");

    postern.stop();
    assertThat(postern.running().stderr()).contains("forces its own token");
    assertThat(vault.leases("auth/forcing/login")).hasSize(1);
  }
}
