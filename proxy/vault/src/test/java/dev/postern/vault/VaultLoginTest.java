package dev.postern.vault;

import static dev.postern.engine.secret.SecretsRig.TTL;
import static dev.postern.engine.secret.SecretsRig.VALUE;
import static dev.postern.engine.secret.SecretsRig.client;
import static dev.postern.vault.VaultRig.token;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.policy.SecretRef;
import dev.postern.core.policy.Shape;
import dev.postern.engine.secret.SecretFields;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Logins, and the static secrets that are read under them. */
class VaultLoginTest extends VaultStory {
  private long reads() throws Exception {
    return vault.requests("secret/data/agents/" + name + '"');
  }

  @Test
  void rotationIsPickedUpAheadOfExpiry() throws Exception {
    openWithAppRole("9h", "9h");
    SecretRef ref = put("first");
    SecretFields first = rig.start(ref).join();

    put("second");
    rig.pass(TTL.minusSeconds(30));
    until(() -> !rig.warm(ref).equals(first));
    SecretFields second = rig.warm(ref);
    assertThat(second.value().reveal()).asString().isEqualTo("second");

    rig.pass(TTL.plusSeconds(1));
    assertThat(rig.start(ref).join()).isEqualTo(second);

    put("third");
    rig.pass(ofMinutes(30));
    assertThat(rig.read(ref)).isEqualTo("third");
  }

  @Test
  void rejectionsCauseOneEarlyReadAndALaterOneIsNotLost() throws Exception {
    openWithAppRole("9h", "9h");
    SecretRef ref = put("first");
    SecretFields first = rig.start(ref).join();
    put("second");

    rig.secrets.rejected(ref, TTL, client("ci"), first);
    until(() -> rig.read(ref).equals("second"));
    put("third");
    long before = reads();
    for (int i = 0; i < 100; i++) {
      rig.secrets.rejected(ref, TTL, client("ci"), rig.start(ref).join());
    }
    assertThat(reads()).isEqualTo(before);

    rig.pass(ofSeconds(11));
    until(() -> rig.read(ref).equals("third"));
    rig.pass(ofSeconds(11));
    rig.secrets.rejected(ref, TTL, client("ci"), first);
    assertThat(rig.read(ref)).isEqualTo("third");
    assertThat(reads()).isEqualTo(before + 1);
  }

  @Test
  void outageIsBridgedForTheGraceTimeAndServiceReturns() throws Exception {
    openWithAppRole("9h", "9h");
    SecretRef ref = put(VALUE);
    rig.read(ref);
    vault.seal();
    try {
      rig.pass(TTL.plus(GRACE).minusSeconds(1));
      assertThat(rig.read(ref)).isEqualTo(VALUE);
      until(() -> rig.log.toString().contains("Still using"));
      rig.pass(ofSeconds(2));
      assertThat(rig.refusal(ref)).contains("No secret", "sealed");
    } finally {
      vault.unseal();
    }
    rig.pass(ofSeconds(5));
    assertThat(rig.read(ref)).isEqualTo(VALUE);
  }

  @Test
  void deletedOrSpoiltSecretGetsNoGrace() throws Exception {
    openWithAppRole("9h", "9h");
    SecretRef ref = put(VALUE);
    rig.read(ref);

    vault.delete("secret/data/agents/" + name);
    rig.pass(TTL.minusSeconds(30));
    until(() -> !rig.log.isEmpty());
    assertThat(rig.refusal(ref)).contains("404");

    put("next");
    rig.pass(ofSeconds(5));
    assertThat(rig.start(ref).join().value().reveal()).asString().isEqualTo("next");
    put("");
    rig.pass(TTL.minusSeconds(30));
    until(() -> rig.log.size() == 2);
    assertThat(rig.refusal(ref)).endsWith("is empty");
  }

  @Test
  void revokedLoginIsMadeAgainAndGivenUpAtTheEnd() throws Exception {
    openWithAppRole("9h", "9h");
    SecretRef ref = put("first");
    rig.read(ref);

    for (String value : new String[] {"second", "third"}) {
      revokeLogins();
      put(value);
      rig.pass(TTL.plusSeconds(1));
      until(() -> rig.read(ref).equals(value));
    }
    assertThat(logins()).isEqualTo(3);
    assertThat(rig.log).isEmpty();

    rig.close();
    until(() -> liveLogins() == 0);
  }

  @Test
  void forbiddenPathCausesNoLoginStormYetSeesANewPolicy() throws Exception {
    openWithAppRole("9h", "9h");
    vault.post("secret/data/closed", Map.of("data", Map.of("token", VALUE)));
    for (int i = 0; i < 8; i++) {
      assertThat(rig.refusal(token("secret/closed"))).contains("403");
      rig.pass(ofSeconds(6));
    }
    assertThat(logins()).isEqualTo(2);
    until(() -> liveLogins() == 1);

    vault.post(
        "sys/policies/acl/more",
        Map.of("policy", "path \"secret/data/closed\" { capabilities = [\"read\"] }"));
    vault.post("auth/" + name + "/role/r", Map.of("token_policies", "postern,more"));
    rig.pass(ofMinutes(1));
    assertThat(rig.read(token("secret/closed"))).isEqualTo(VALUE);

    vault.delete("sys/policies/acl/more");
    rig.log.clear();
    rig.pass(TTL.minusSeconds(30));
    until(() -> !rig.log.isEmpty());
    assertThat(rig.refusal(token("secret/closed"))).contains("403");
  }

  @Test
  void tokenIsRenewedWithNoRequestAndNoNewLogin() throws Exception {
    openWithAppRole("1h", "9h");
    rig.read(put(VALUE));
    long before = vault.requests("auth/token/renew-self");

    rig.pass(ofMinutes(40));

    until(() -> vault.requests("auth/token/renew-self") == before + 1);
    assertThat(logins()).isEqualTo(1);
  }

  @Test
  void rewrittenTokenFileIsFollowedAndItsTokenLeftAlone() throws Exception {
    String first = newToken(Map.of("ttl", "9h"));
    String second = newToken(Map.of("ttl", "9h"));
    Path file = Files.writeString(files.resolve("token"), first + "\n");
    open(new VaultAuth.TokenFile(file));
    SecretRef ref = put("first");
    rig.read(ref);

    Files.writeString(file, second);
    vault.post("auth/token/revoke", Map.of("token", first));
    put("second");
    rig.pass(TTL.plusSeconds(1));
    until(() -> rig.read(ref).equals("second"));

    rig.close();
    assertThat(vault.accepts(second)).isTrue();
  }

  @Test
  void refusedLoginIsNamedWithoutItsSecretId() throws Exception {
    openWithAppRole("1h", "1h");
    Files.writeString(files.resolve("secret-id"), VALUE);

    for (int i = 0; i < 5; i++) {
      assertThat(rig.refusal(token("secret/agents/" + i))).contains("400 to the login");
    }
    assertThat(logins()).isEqualTo(1);
  }

  @Test
  void postNeverOverwritesAKvSecret() throws Exception {
    openWithAppRole("1h", "1h");
    vault.post("sys/mounts/old", Map.of("type", "kv"));
    vault.post("old/app", Map.of("token", VALUE));

    assertThat(
            rig.refusal(
                new SecretRef.VaultPath("old/app", "token", true, Map.of("a", "b"), Shape.VALUE)))
        .contains("would overwrite");
    assertThat(rig.read(token("old/app"))).isEqualTo(VALUE);
  }
}
