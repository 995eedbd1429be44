package dev.postern.vault;

import static org.awaitility.Awaitility.await;

import dev.postern.core.policy.SecretRef;
import dev.postern.engine.secret.SecretsRig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.io.TempDir;

/**
 * One real Vault for a class, in which each test has an AppRole mount and paths of its own name.
 * Postern's clock is the test's to move; Vault's runs as it does.
 */
abstract class VaultStory {
  static final Duration GRACE = Duration.ofMinutes(5);
  static final Duration IDLE = Duration.ofMinutes(50);

  static VaultAdmin vault;
  @TempDir Path files;
  String name;
  SecretsRig rig;

  @BeforeAll
  static void startVault(@TempDir Path folder) throws Exception {
    vault = new VaultAdmin(folder);
    vault.post(
        "sys/policies/acl/postern",
        Map.of(
            "policy",
            """
            path "secret/data/agents/*" { capabilities = ["read"] }
            path "old/*" { capabilities = ["read", "create", "update"] }
            path "queue/creds/*" { capabilities = ["read"] }
            path "pki/issue/*" { capabilities = ["update"] }
            path "sys/leases/revoke/*" { capabilities = ["update"] }
            """));
  }

  @AfterAll
  static void stopVault() {
    if (vault != null) {
      vault.stop();
    }
  }

  @BeforeEach
  void takeName(TestInfo test) {
    name = test.getTestMethod().orElseThrow().getName().toLowerCase(Locale.ROOT);
  }

  @AfterEach
  void close() {
    if (rig != null) {
      rig.close();
    }
  }

  void open(VaultAuth auth) throws Exception {
    rig =
        VaultRig.open(
            new VaultSettings(vault.address, null, null, null, auth, GRACE, IDLE),
            Map.of(),
            Duration.ofSeconds(30));
  }

  void openWithAppRole(String ttl, String maxTtl) throws Exception {
    String role = "auth/" + name + "/role/r";
    vault.post("sys/auth/" + name, Map.of("type", "approle"));
    vault.post(
        role,
        Map.of(
            "token_policies",
            "postern",
            "token_ttl",
            ttl,
            "token_max_ttl",
            maxTtl,
            "role_id",
            name));
    String secretId = vault.post(role + "/secret-id", Map.of()).at("/data/secret_id").asText();
    open(
        new VaultAuth.AppRole(
            name,
            Files.writeString(files.resolve("role-id"), name + "\n"),
            Files.writeString(files.resolve("secret-id"), secretId)));
  }

  String newToken(Map<String, String> options) throws Exception {
    Map<String, Object> body = new HashMap<>(options);
    body.put("policies", new String[] {"postern"});
    return vault.post("auth/token/create", body).at("/auth/client_token").asText();
  }

  long logins() throws Exception {
    return vault.requests("auth/" + name + "/login");
  }

  void revokeLogins() throws Exception {
    vault.post("sys/leases/revoke-prefix/auth/" + name, Map.of());
    until(() -> liveLogins() == 0);
  }

  int liveLogins() throws Exception {
    return vault.countUnder("sys/leases/lookup/auth/" + name + "/login");
  }

  SecretRef put(String value) throws Exception {
    vault.post("secret/data/agents/" + name, Map.of("data", Map.of("token", value)));
    return VaultRig.token("secret/agents/" + name);
  }

  static void until(Callable<Boolean> condition) {
    await().pollInterval(Duration.ofMillis(20)).atMost(Duration.ofSeconds(30)).until(condition);
  }
}
