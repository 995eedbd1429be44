package dev.postern.vault;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.common.hash.Hashing;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.engine.state.StateFolder;
import dev.postern.vault.VaultApi.Answer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Keeps AppRole logins short of Vault's user lockout, which shuts out every holder of the role.
 * Vault counts failures until a login succeeds or 15 minutes pass with none, and locks at the
 * fifth. Slow retries would add up across replicas, so a refused secret id is never sent again.
 * {@link VaultLogin} makes one login at a time.
 */
final class RefusedLogins {
  private static final int MOST_FAILURES = 4;
  private static final Duration COUNTER_RESET = Duration.ofMinutes(16);
  private static final Pattern LINE = Pattern.compile("(\\d{1,12}) (\\p{XDigit}{64})");

  interface Login {
    Answer send() throws SecretUnavailable;
  }

  private record Refusal(Instant at, String idsHash) {}

  private final VaultSettings settings;
  private final @Nullable Path stateDir;
  private final InstantSource clock;
  private final List<Refusal> refusals = new ArrayList<>();
  private boolean unsaved;

  /** With a state folder, restarts and other processes share the refusals. */
  RefusedLogins(VaultSettings settings, @Nullable Path stateDir, InstantSource clock) {
    this.settings = settings;
    this.stateDir = stateDir;
    this.clock = clock;
  }

  /** Sends the login, unless that could lock the role. */
  Answer attempt(String path, String roleId, String secretId, Login login)
      throws SecretUnavailable {
    String role = hash(settings.address() + "\n" + settings.namespace() + "\n" + path, roleId);
    String ids = hash(role, secretId);
    if (stateDir == null) {
      return attempt(ids, "restart Postern", login);
    }
    Path file = stateDir.resolve("vault-refused-" + role.substring(0, 16));
    Answer answer = null;
    try (FileChannel shared = open(stateDir, file)) {
      shared.lock();
      load(shared);
      answer = attempt(ids, "delete " + file, login);
      save(shared);
      return answer;
    } catch (IOException | Misconfigured e) {
      // A full or read-only disk must not stop logins; this process still remembers.
      return answer != null ? answer : attempt(ids, "restart Postern", login);
    }
  }

  private Answer attempt(String ids, String toRetry, Login login) throws SecretUnavailable {
    if (refusals.stream().anyMatch(refusal -> refusal.idsHash().equals(ids))) {
      throw SecretUnavailable.withdrawn(
          "Vault answered 400 to the login with this role id and secret id, and a repeat could"
              + " lock the role; replace the secret id in its file, or "
              + toRetry
              + " to try it again");
    }
    Instant safeAt = nextSafeAttempt();
    if (clock.instant().isBefore(safeAt)) {
      throw SecretUnavailable.withdrawn(
          "Vault refused %d secret ids in a row, and another would lock the role; wait until %s, or %s"
              .formatted(MOST_FAILURES, safeAt, toRetry));
    }
    Answer answer = login.send();
    if (answer.status() == 400) {
      refusals.add(new Refusal(Instant.ofEpochSecond(clock.instant().getEpochSecond()), ids));
      unsaved = true;
    } else if (answer.isSuccess()) {
      refusals.clear();
    }
    return answer;
  }

  private Instant nextSafeAttempt() {
    int count = 0;
    Instant reset = Instant.MIN;
    for (Refusal refusal : refusals) {
      count = refusal.at().isBefore(reset) ? count + 1 : 1;
      reset = refusal.at().plus(COUNTER_RESET);
    }
    return count < MOST_FAILURES ? Instant.MIN : reset;
  }

  private static FileChannel open(Path folder, Path file) throws IOException, Misconfigured {
    StateFolder.open(folder);
    return FileChannel.open(file, CREATE, READ, WRITE);
  }

  /** A file that could not be written must not erase what this process knows. */
  private void load(FileChannel file) throws IOException {
    if (unsaved) {
      return;
    }
    String text = new String(Channels.newInputStream(file).readAllBytes(), ISO_8859_1);
    refusals.clear();
    LINE.matcher(text)
        .results()
        .map(
            line ->
                new Refusal(Instant.ofEpochSecond(Long.parseLong(line.group(1))), line.group(2)))
        .forEach(refusals::add);
  }

  private void save(FileChannel file) throws IOException {
    String text =
        refusals.stream()
            .map(refusal -> refusal.at().getEpochSecond() + " " + refusal.idsHash() + "\n")
            .collect(Collectors.joining());
    file.write(ByteBuffer.wrap(text.getBytes(ISO_8859_1)), 0);
    file.truncate(text.length());
    unsaved = false;
  }

  private static String hash(String first, String second) {
    return Hashing.sha256().hashString(first + "\n" + second, UTF_8).toString();
  }
}
