package dev.postern.vault;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.MissingNode;
import dev.postern.engine.secret.SecretUnavailable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RefusedLoginsTest {
  @TempDir Path folder;
  private Instant now = Instant.parse("2030-01-01T00:00:00Z");
  private final List<String> sent = new ArrayList<>();

  private RefusedLogins process(Path stateDir) throws Exception {
    var settings = VaultRig.settings(Map.of("VAULT_ADDR", "https://vault.test"));
    return new RefusedLogins(settings, stateDir, () -> now);
  }

  /** Gives Vault's status, or why it was not asked. */
  private String logIn(RefusedLogins process, String secretId, int status) {
    try {
      RefusedLogins.Login login =
          () -> {
            sent.add(secretId);
            return new VaultApi.Answer(status, MissingNode.getInstance());
          };
      return String.valueOf(process.attempt("auth/a/login", "role", secretId, login).status());
    } catch (SecretUnavailable e) {
      return e.why();
    }
  }

  @Test
  void refusedIdIsSentAgainOnlyOnceItsRecordIsDeleted() throws Exception {
    RefusedLogins first = process(folder);
    logIn(first, "stale", 400);
    now = now.plus(Duration.ofDays(1));

    String why = logIn(process(folder), "stale", 400);
    assertThat(sent).containsExactly("stale");

    Path record = Path.of(why.replaceAll(".* delete (\\S+) .*", "$1"));
    assertThat(record).content().doesNotContain("stale");
    Files.delete(record);
    assertThat(logIn(first, "stale", 200)).isEqualTo("200");
  }

  @Test
  void fifthIdInARowWaitsForVaultsCounterToReset() throws Exception {
    for (String id : List.of("a", "b", "c", "d")) {
      now = now.plus(Duration.ofMinutes(14));
      assertThat(logIn(process(folder), id, 400)).isEqualTo("400");
    }
    now = now.plus(Duration.ofMinutes(15));
    assertThat(logIn(process(folder), "e", 400)).contains("wait until 2030-01-01T01:12:00Z");

    now = now.plus(Duration.ofMinutes(1));
    assertThat(logIn(process(folder), "e", 400)).isEqualTo("400");
    assertThat(logIn(process(folder), "f", 200)).isEqualTo("200");
  }

  @Test
  void outagesAndLockoutsAreRetried() throws Exception {
    RefusedLogins process = process(folder);
    for (int status : List.of(503, 500, 429, 403, 403, 200)) {
      assertThat(logIn(process, "good", status)).isEqualTo(String.valueOf(status));
    }
  }

  @Test
  void unusableStateFolderLeavesTheProcessItsOwnMemory() throws Exception {
    RefusedLogins process = process(Files.createFile(folder.resolve("file")));
    logIn(process, "stale", 400);

    assertThat(logIn(process, "stale", 400)).contains("restart Postern");
    assertThat(logIn(process, "fresh", 200)).isEqualTo("200");
  }
}
