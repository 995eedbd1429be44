package dev.postern.core.net;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class BackoffTest {
  private final Backoff backoff = new Backoff(ofSeconds(2), ofSeconds(12));

  @Test
  void pausesDoubleUpToTheLongest() {
    for (int ceiling : new int[] {2, 4, 8, 12, 12, 12}) {
      assertThat(backoff.nextPause()).isBetween(ofSeconds(ceiling / 2), ofSeconds(ceiling));
    }
  }

  @Test
  void aResetStartsAgainFromTheFirstPause() {
    backoff.nextPause();
    backoff.nextPause();
    assertThat(backoff.isFailing()).isTrue();

    backoff.reset();

    assertThat(backoff.isFailing()).isFalse();
    assertThat(backoff.nextPause()).isBetween(ofSeconds(1), ofSeconds(2));
  }
}
