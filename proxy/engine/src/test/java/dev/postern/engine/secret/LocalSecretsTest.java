package dev.postern.engine.secret;

import static dev.postern.engine.secret.SecretsRig.VALUE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.awaitility.Awaitility.await;

import dev.postern.core.policy.SecretRef;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LocalSecretsTest {
  @TempDir Path folder;
  private SecretsRig rig;

  @BeforeEach
  void open() throws Exception {
    Map<String, String> variables = Map.of("KEY", VALUE, "EMPTY", "");
    rig =
        new SecretsRig(
            Duration.ofSeconds(30),
            runtime -> List.of(new FileStore(runtime), new EnvironmentStore(variables, runtime)));
  }

  @AfterEach
  void close() {
    rig.close();
  }

  private SecretRef file(String name, String content) throws IOException {
    return new SecretRef.File(Files.writeString(folder.resolve(name), content));
  }

  @Test
  void secretPrintsNothingAndCannotBeChanged() {
    byte[] bytes = VALUE.getBytes(UTF_8);
    Secret secret = Secret.of(bytes);
    bytes[0] = 0;
    secret.reveal()[1] = 0;

    assertThat(secret.toString()).doesNotContain(VALUE);
    assertThat(secret).isEqualTo(Secret.of(VALUE.getBytes(UTF_8))).isNotEqualTo(Secret.of(bytes));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "\n", "\r\n", "\n\n"})
  void trailingNewlineInAFileIsHarmless(String ending) throws IOException {
    assertThat(rig.read(file("token", VALUE + ending))).isEqualTo(VALUE);
  }

  @Test
  void valuesUnfitForAHeaderAreRefusedWithTheirCause() throws IOException {
    assertThat(rig.refusal(file("a", "\n"))).endsWith("is empty");
    assertThat(rig.refusal(file("b", VALUE + "\nX-Other: 1"))).endsWith("line break");
    assertThat(rig.refusal(file("c", VALUE + "\0"))).endsWith("control character");
    assertThat(rig.refusal(file("d", VALUE + " \n"))).endsWith("with a space");
    assertThat(rig.refusal(file("e", "x".repeat(65_536) + "\nmore"))).endsWith("64 KiB");
  }

  @Test
  void missingSourcesAreNamed() {
    assertThat(rig.refusal(new SecretRef.File(folder.resolve("gone"))))
        .contains("gone: there is no");
    assertThat(rig.refusal(new SecretRef.File(folder))).endsWith("not a regular file");
    assertThat(rig.refusal(new SecretRef.Env("UNSET"))).endsWith("UNSET: it is not set");
    assertThat(rig.refusal(new SecretRef.Env("EMPTY"))).endsWith("is empty");
  }

  @Test
  void eachStoreProtectsItsOwnSecrets() {
    List<Protection> protections =
        rig.secrets.protections(List.of(new SecretRef.Env("KEY"), new SecretRef.File(folder)));

    assertThat(protections).flatMap(Protection::variables).containsExactly("KEY");
    assertThat(protections).flatMap(Protection::secretFiles).containsExactly(folder);
  }

  @Test
  void aSecretThatNoStoreHoldsCannotGoUnprotected() {
    List<SecretRef> refs = List.of(new SecretRef.VaultPath("secret/a", "token"));

    assertThatIllegalStateException().isThrownBy(() -> rig.secrets.protections(refs));
  }

  @Test
  void readsTheEnvironment() {
    assertThat(rig.read(new SecretRef.Env("KEY"))).isEqualTo(VALUE);
  }

  @Test
  void valueIsCachedForItsTtl() throws IOException {
    SecretRef ref = file("token", "first");
    assertThat(rig.read(ref)).isEqualTo("first");
    file("token", "second");

    assertThat(rig.start(ref)).isCompleted();
    rig.pass(SecretsRig.TTL.dividedBy(2).minusSeconds(10));
    assertThat(rig.read(ref)).isEqualTo("first");
    passUntil(ref, "second");
  }

  @Test
  void failureIsRememberedBrieflyAndLoggedOnce() throws IOException {
    SecretRef ref = file("token", "");
    rig.refusal(ref);
    file("token", VALUE);

    rig.refusal(ref);
    assertThat(rig.log).hasSize(1);
    passUntil(ref, VALUE);
  }

  /** An entry's life starts just after its waiters wake, so one step of the clock can miss it. */
  private void passUntil(SecretRef ref, String expected) {
    await()
        .pollInterval(Duration.ofMillis(200))
        .ignoreExceptions()
        .until(
            () -> {
              rig.pass(Duration.ofSeconds(4));
              return rig.read(ref).equals(expected);
            });
  }
}
