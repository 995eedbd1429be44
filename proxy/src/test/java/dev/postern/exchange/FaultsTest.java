package dev.postern.exchange;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.refusal.Refused;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.Test;

class FaultsTest {
  @Test
  void aBugIsAnInternalErrorAndItsMessageStaysInside() {
    Refused why = Faults.refusalFor(new CompletionException(new IllegalStateException("hunter2")));

    assertThat(why.reason().code()).isEqualTo("internal_error");
    assertThat(why.status()).isEqualTo(500);
    assertThat(why.detail()).doesNotContain("hunter2");
  }
}
