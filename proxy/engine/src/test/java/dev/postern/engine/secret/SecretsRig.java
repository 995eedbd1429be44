package dev.postern.engine.secret;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.postern.core.identity.Client;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;

/** {@link Secrets} on a clock that the test moves, with its log kept. */
public final class SecretsRig implements AutoCloseable {
  /** In every value that a test stores, so that a leak of any is seen. */
  public static final String VALUE = "s3cr3t";

  public static final Duration TTL = Duration.ofMinutes(5);

  public final List<String> log = new CopyOnWriteArrayList<>();
  private final AtomicLong now = new AtomicLong();
  public final Secrets secrets;

  /** Makes the stores on the rig's clock and log. */
  public interface Stores {
    List<SecretStore> open(SecretRuntime runtime) throws Misconfigured;
  }

  public SecretsRig(Duration deadline, Stores stores) throws Misconfigured {
    SecretRuntime runtime = new SecretRuntime(new MonotonicClock(now::get), deadline, log::add);
    secrets = new Secrets(stores.open(runtime), runtime);
  }

  public static Client client(String name) {
    return Client.named(name, InetAddress.getLoopbackAddress(), null);
  }

  public void pass(Duration time) {
    now.addAndGet(time.toNanos());
  }

  public CompletableFuture<SecretFields> start(SecretRef ref) {
    return secrets.get(ref, TTL, client("ci"));
  }

  /** Asserts that a request would not wait. */
  public SecretFields warm(SecretRef ref) {
    CompletableFuture<SecretFields> secret = start(ref);
    assertThat(secret).isCompleted();
    return secret.join();
  }

  public String read(SecretRef ref) {
    return read(ref, client("ci"));
  }

  public String read(SecretRef ref, Client client) {
    return new String(secrets.get(ref, TTL, client).join().value().reveal(), UTF_8);
  }

  public String refusal(SecretRef ref) {
    return refusal(ref, client("ci"));
  }

  /** Asserts a refusal that gives nothing away, and returns the operator's last line. */
  public String refusal(SecretRef ref, Client client) {
    Throwable failure = catchThrowable(() -> read(ref, client));
    assertThat(failure).as("refusal of %s", ref).hasCauseInstanceOf(Refused.class);
    Refused refused = (Refused) failure.getCause();
    assertThat(refused.reason()).isEqualTo(Reason.SECRET_UNAVAILABLE);
    assertThat(refused.detail()).doesNotContain("/", VALUE);
    assertThat(log).isNotEmpty().allSatisfy(line -> assertThat(line).doesNotContain(VALUE, "\n"));
    return log.get(log.size() - 1);
  }

  @Override
  public void close() {
    secrets.close();
  }
}
