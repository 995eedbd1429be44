package dev.postern.vault;

import static com.github.tomakehurst.wiremock.client.WireMock.any;
import static com.github.tomakehurst.wiremock.client.WireMock.anyUrl;
import static com.github.tomakehurst.wiremock.client.WireMock.noContent;
import static com.github.tomakehurst.wiremock.core.WireMockConfiguration.options;
import static dev.postern.engine.secret.SecretsRig.TTL;
import static dev.postern.engine.secret.SecretsRig.client;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.github.tomakehurst.wiremock.WireMockServer;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.policy.Shape;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretFields;
import java.io.ByteArrayInputStream;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Vault's RabbitMQ engine gives renewable leases by GET, and its PKI engine fixed ones by POST. */
class VaultLeasesTest extends VaultStory {
  /** Stands in for the broker behind Vault, and agrees to every user that Vault makes. */
  private static final WireMockServer BROKER =
      new WireMockServer(options().bindAddress("127.0.0.1").dynamicPort());

  @BeforeAll
  static void mountEngines() throws Exception {
    BROKER.start();
    BROKER.stubFor(any(anyUrl()).willReturn(noContent()));
    vault.post("sys/mounts/queue", Map.of("type", "rabbitmq"));
    vault.post(
        "queue/config/connection",
        Map.of(
            "connection_uri",
            "http://127.0.0.1:" + BROKER.port(),
            "username",
            "u",
            "password",
            "p",
            "verify_connection",
            false));
    vault.post("sys/mounts/pki", Map.of("type", "pki"));
    vault.post("pki/root/generate/internal", Map.of("common_name", "root", "key_type", "ec"));
  }

  @AfterAll
  static void stopBroker() {
    BROKER.stop();
  }

  private SecretRef queue(int ttlSeconds, int maxSeconds) throws Exception {
    vault.post("queue/config/lease", Map.of("ttl", ttlSeconds, "max_ttl", maxSeconds));
    vault.post("queue/roles/" + name, Map.of("tags", "management"));
    return new SecretRef.VaultPath("queue/creds/" + name, "password");
  }

  private SecretRef hourly() throws Exception {
    openWithAppRole("9h", "9h");
    return queue(3600, 36_000);
  }

  private int leases() throws Exception {
    return vault.countUnder("sys/leases/lookup/queue/creds/" + name);
  }

  private long reads() throws Exception {
    return vault.requests("queue/creds/" + name);
  }

  @Test
  void eachClientHasOneLeaseWhichEndsWithIt() throws Exception {
    SecretRef ref = hourly();
    var waiters = Stream.generate(() -> rig.start(ref)).limit(500).parallel().toList();
    assertThat(waiters.stream().map(CompletableFuture::join).distinct()).hasSize(1);
    assertThat(reads()).isEqualTo(1);
    String other = rig.read(ref, client("other"));
    assertThat(other).isNotEqualTo(rig.read(ref));
    assertThat(leases()).isEqualTo(2);

    rig.secrets.clientEnded("ci");

    until(() -> leases() == 1);
    assertThat(rig.read(ref, client("other"))).isEqualTo(other);
  }

  @Test
  void clientThatEndsDuringItsFetchLeavesNoLease() throws Exception {
    SecretRef ref = hourly();
    var beforeTheLogin = rig.start(ref);
    rig.secrets.clientEnded("ci");
    until(beforeTheLogin::isDone);
    until(() -> leases() == 0);

    var duringTheRead = rig.start(ref);
    rig.secrets.clientEnded("ci");
    until(duringTheRead::isDone);
    until(() -> reads() > 0 && leases() == 0);
  }

  @Test
  void leaseIsRenewedInUseAndRevokedWhenIdle() throws Exception {
    SecretRef ref = hourly();
    SecretFields first = rig.start(ref).join();
    long before = vault.requests("sys/leases/renew");

    rig.pass(ofMinutes(40));
    until(() -> vault.requests("sys/leases/renew") == before + 1);
    assertThat(rig.warm(ref)).isSameAs(first);

    rig.pass(IDLE.plusSeconds(1));
    until(() -> leases() == 0);
    assertThat(reads()).isEqualTo(1);
    assertThat(rig.start(ref).join()).isNotEqualTo(first);
  }

  @Test
  void leaseThatCannotBeRenewedIsReplacedWithAnOverlap() throws Exception {
    openWithAppRole("9h", "9h");
    vault.post(
        "pki/roles/r", Map.of("allow_any_name", true, "generate_lease", true, "key_type", "ec"));
    SecretRef ref =
        new SecretRef.VaultPath(
            "pki/issue/r",
            "certificate",
            true,
            Map.of("common_name", "{client}.test", "ttl", "1h", "format", "der"),
            Shape.VALUE);
    SecretFields first = rig.start(ref).join();
    byte[] der = Base64.getDecoder().decode(first.value().reveal());
    var certificate =
        (X509Certificate)
            CertificateFactory.getInstance("X.509")
                .generateCertificate(new ByteArrayInputStream(der));
    assertThat(certificate.getSubjectX500Principal()).hasToString("CN=ci.test");

    rig.pass(ofMinutes(40));
    until(() -> !rig.warm(ref).equals(first));
    assertThat(vault.countUnder("sys/leases/lookup/pki/issue/r")).isEqualTo(2);
    rig.pass(ofSeconds(31));
    until(() -> vault.countUnder("sys/leases/lookup/pki/issue/r") == 1);
  }

  @Test
  void replacedLeaseLastsWhileARequestCarriesIt() throws Exception {
    openWithAppRole("1h", "9h");
    SecretRef ref = queue(36_000, 36_000);
    SecretFields streaming = rig.start(ref).join();
    String finished = rig.read(ref, client("finished"));
    vault.post("auth/" + name + "/role/r", Map.of("token_ttl", "30m", "token_max_ttl", "30m"));
    rig.pass(ofMinutes(40));
    until(() -> leases() == 4 && !rig.warm(ref).equals(streaming));
    until(() -> !rig.read(ref, client("finished")).equals(finished));

    rig.pass(ofSeconds(20));
    rig.secrets.stillCarried(streaming);
    rig.pass(ofSeconds(20));
    until(() -> leases() <= 3);
    await().during(ofSeconds(1)).until(() -> leases() == 3);

    rig.pass(ofSeconds(11));
    until(() -> leases() == 2);
  }

  @Test
  void rejectedLeaseEndsEvenUnderAnOpenRequest() throws Exception {
    SecretRef ref = hourly();
    SecretFields streaming = rig.start(ref).join();
    rig.secrets.rejected(ref, TTL, client("ci"), streaming);
    until(() -> !rig.start(ref).join().equals(streaming));

    rig.pass(ofSeconds(20));
    rig.secrets.stillCarried(streaming);
    rig.pass(ofSeconds(11));

    until(() -> leases() == 1);
  }

  @Test
  void twoFieldsOfOnePathAreLeasedApart() throws Exception {
    SecretRef password = hourly();
    rig.read(password);
    rig.read(new SecretRef.VaultPath("queue/creds/" + name, "username"));

    assertThat(leases()).isEqualTo(2);
  }

  @Test
  void leaseNearItsMaximumIsReplaced() throws Exception {
    openWithAppRole("9h", "9h");
    SecretRef ref = queue(3600, 3600);
    SecretFields first = rig.start(ref).join();
    // Lowering the maximum makes the next renewal shrink, as the passing of Vault's time would.
    queue(600, 600);
    vault.post("sys/mounts/queue/tune", Map.of("default_lease_ttl", "10m", "max_lease_ttl", "10m"));
    try {
      rig.pass(ofMinutes(40));
      until(() -> !rig.warm(ref).equals(first));
    } finally {
      vault.post("sys/mounts/queue/tune", Map.of("max_lease_ttl", "99h"));
    }
  }

  @Test
  void leaseMovesToANewTokenBeforeTheOldOneEnds() throws Exception {
    openWithAppRole("1h", "9h");
    SecretRef ref = queue(36_000, 36_000);
    SecretFields first = rig.start(ref).join();
    vault.post("auth/" + name + "/role/r", Map.of("token_ttl", "10m", "token_max_ttl", "10m"));

    rig.pass(ofMinutes(40));

    until(() -> !rig.warm(ref).equals(first));
    assertThat(logins()).isEqualTo(2);
    assertThat(rig.log).isEmpty();
  }

  @Test
  void outageNeverServesPastTheLeaseOrItsToken() throws Exception {
    openWithAppRole("40m", "9h");
    SecretRef brief = queue(1200, 1200);
    rig.read(brief);
    SecretRef lasting = queue(36_000, 36_000);
    rig.read(lasting, client("other"));
    vault.seal();
    try {
      rig.pass(ofMinutes(19));
      rig.warm(brief);
      rig.pass(ofSeconds(61));
      rig.refusal(brief);
      rig.pass(ofMinutes(19));
      rig.read(lasting, client("other"));
      rig.pass(ofMinutes(1));
      rig.refusal(lasting, client("other"));
    } finally {
      vault.unseal();
    }
  }

  @Test
  void rejectionsReplaceALeaseOnceAMinute() throws Exception {
    SecretRef ref = hourly();
    SecretFields first = rig.start(ref).join();
    revokeLogins();
    rig.secrets.rejected(ref, TTL, client("ci"), first);
    until(() -> !rig.start(ref).join().equals(first));

    for (int i = 0; i < 50; i++) {
      rig.secrets.rejected(ref, TTL, client("ci"), rig.start(ref).join());
      rig.pass(ofSeconds(1));
    }
    assertThat(reads()).isEqualTo(2);
  }

  @Test
  void unusableValueAndShutdownLeaveNoLease() throws Exception {
    String token = newToken(Map.of("ttl", "9h"));
    open(new VaultAuth.Token(Secret.of(token.getBytes(UTF_8))));
    SecretRef ref = queue(3600, 3600);

    assertThat(rig.refusal(new SecretRef.VaultPath("queue/creds/" + name, "none")))
        .endsWith("no such field");
    until(() -> leases() == 0);

    rig.read(ref);
    rig.read(ref, client("other"));
    rig.close();
    assertThat(leases()).isZero();
    assertThat(vault.accepts(token)).isTrue();
  }
}
