package dev.postern.engine.credential;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.policy.Policies;
import dev.postern.core.policy.Rule;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class KnownSecretsTest {
  private final AtomicLong now = new AtomicLong();
  private final Random random = new Random(1);
  private final KnownSecrets known = new KnownSecrets(200_000, false, now::get);

  @Test
  void aFloodOfOneCredentialsValuesEvictsOnlyItsOwn() throws Exception {
    List<Rule> rules =
        Policies.policy(
                """
                allow: [{host: a.test, credential: quiet}, {host: b.test, credential: busy}]
                credentials: {quiet: {fromEnv: A}, busy: {fromEnv: B}}
                """)
            .allowRules();
    Rule quiet = rules.get(0);
    Rule busy = rules.get(1);
    String only = send(quiet);
    String first = send(busy);
    now.addAndGet(Duration.ofMinutes(2).toNanos());

    List<String> flood = new ArrayList<>();
    for (int n = 0; n < 50; n++) {
      flood.add(send(busy));
    }

    assertThat(isMasked(quiet, only)).isTrue();
    assertThat(isMasked(busy, first)).isFalse();
    assertThat(flood).allMatch(inUse -> isMasked(busy, inUse));
  }

  private String send(Rule rule) {
    byte[] bytes = new byte[32];
    random.nextBytes(bytes);
    String secret = HexFormat.of().formatHex(bytes);
    known.with(List.of(Scrubbers.value(rule, secret)));
    return secret;
  }

  private boolean isMasked(Rule rule, String secret) {
    byte[] text = (secret + " ".repeat(16)).getBytes(UTF_8);
    List<Integer> found = new ArrayList<>();
    known
        .index()
        .find(
            text, 0, secret.length(), Scrubbers.host(rule), (from, to, unsure) -> found.add(from));
    return !found.isEmpty();
  }
}
