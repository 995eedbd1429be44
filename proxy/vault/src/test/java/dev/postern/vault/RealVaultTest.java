package dev.postern.vault;

import static dev.postern.engine.secret.SecretsRig.VALUE;
import static dev.postern.engine.secret.SecretsRig.client;
import static dev.postern.vault.VaultRig.token;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.identity.Client;
import dev.postern.core.policy.SecretRef;
import dev.postern.engine.secret.SecretsRig;
import dev.postern.testkit.VaultServer;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Against a Vault from PATH, over TLS, with a token that may only read. */
class RealVaultTest {
  @TempDir static Path folder;
  private static VaultServer server;
  private static final Map<String, String> reader = new HashMap<>();
  private SecretsRig rig;

  @BeforeAll
  static void startVault() throws Exception {
    server = VaultServer.startWithTls(folder);
    reader.put("VAULT_ADDR", server.address().toString());
    reader.put("VAULT_CACERT", server.caFile().toString());
    reader.put("VAULT_TOKEN", VALUE + "-reader");

    Path policy =
        Files.writeString(
            folder.resolve("reader.hcl"),
            """
            path "secret/data/agents/*" { capabilities = ["read"] }
            path "teams/*" { capabilities = ["read"] }
            """);
    admin("secrets enable -path=teams/old -version=1 kv");
    admin("secrets enable -path=teams/eng/new -version=2 kv");
    admin("policy write reader", policy.toString());
    admin("token create -policy=reader -id=" + reader.get("VAULT_TOKEN"));
    admin("kv put secret/agents/ci token=ci-value empty=", "broken=" + VALUE + "\nrest");
    admin("kv put secret/agents/eng/python token=python-value");
    admin("kv put secret/admin token=" + VALUE);
    admin("kv put teams/old/app token=v1-value");
    admin("kv put", "teams/eng/new/my app?", "token=v2-value");
  }

  private static void admin(String words, String... more) throws Exception {
    List<String> arguments = new ArrayList<>(List.of(words.split(" ")));
    arguments.addAll(List.of(more));
    server.run(arguments);
  }

  @AfterAll
  static void stopVault() {
    if (server != null) {
      server.close();
    }
  }

  @BeforeEach
  void open() throws Exception {
    rig = VaultRig.open(reader);
  }

  @AfterEach
  void close() {
    rig.close();
  }

  private static String refusalWith(String variable, String value) throws Exception {
    Map<String, String> environment = new HashMap<>(reader);
    environment.put(variable, value);
    try (SecretsRig other = VaultRig.open(environment)) {
      return other.refusal(token("secret/agents/ci"));
    }
  }

  @Test
  void findsTheMountAndItsVersionAtAnyDepth() {
    assertThat(rig.read(token("/secret/agents/ci"))).isEqualTo("ci-value");
    assertThat(rig.read(token("teams/old/app"))).isEqualTo("v1-value");
    assertThat(rig.read(token("teams/eng/new/my app?"))).isEqualTo("v2-value");
  }

  @Test
  void eachClientGetsTheSecretAtItsOwnPath() {
    SecretRef own = token("secret/agents/{client}");
    Client pod =
        new Client(
            "uid",
            "eng/sb",
            InetAddress.getLoopbackAddress(),
            "p",
            "eng",
            null,
            "python",
            null,
            List.of(),
            null);

    assertThat(rig.read(own, client("ci"))).isEqualTo("ci-value");
    assertThat(rig.refusal(own, client("other"))).contains("404");
    assertThat(rig.read(token("secret/agents/{namespace}/{template}"), pod))
        .isEqualTo("python-value");
  }

  @Test
  void identityNeverAddsASegment() {
    for (String name : List.of("eng/python", "eng%2fpython", "..", "ci?x", "{template}", "a\nb")) {
      assertThat(rig.refusal(token("secret/agents/{client}"), client(name)))
          .contains("cannot be part of a path");
    }
    assertThat(rig.refusal(token("secret/agents/{namespace}/ci"))).endsWith("no {namespace}");
    assertThat(rig.refusal(token("secret/agents/{pod}"))).contains("has no {pod}");
    assertThat(rig.refusal(token("secret/agents/../admin"))).contains(".. segment");
  }

  @Test
  void whatVaultWithholdsIsRefusedWithItsCause() {
    assertThat(rig.refusal(token("secret/admin"))).contains("403", "secret/data/admin");
    assertThat(rig.refusal(token("teams/old/none"))).contains("404");
    assertThat(rig.refusal(token("auth/token/lookup-self"))).contains("not in a secrets engine");
  }

  @Test
  void missingEmptyAndMultiLineFieldsAreRefused() {
    String path = "secret/agents/ci";
    assertThat(rig.refusal(new SecretRef.VaultPath(path, "other"))).endsWith("no such field");
    assertThat(rig.refusal(new SecretRef.VaultPath(path, "empty"))).endsWith("is empty");
    assertThat(rig.refusal(new SecretRef.VaultPath(path, "broken"))).endsWith("line break");
  }

  @Test
  void badTokenOrUntrustedVaultIsRefused() throws Exception {
    assertThat(refusalWith("VAULT_TOKEN", VALUE + "-wrong")).contains("403");
    assertThat(refusalWith("VAULT_TOKEN", "")).endsWith("VAULT_TOKEN is not set");
    assertThat(refusalWith("VAULT_CACERT", "")).contains("TLS handshake");
  }
}
