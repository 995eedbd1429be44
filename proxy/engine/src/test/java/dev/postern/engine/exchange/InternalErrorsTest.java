package dev.postern.engine.exchange;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.refusal.Refused;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.Test;

class InternalErrorsTest {
  @Test
  void aBugIsAnInternalErrorAndItsMessageStaysInside() {
    Refused why =
        InternalErrors.refusalFor(new CompletionException(new IllegalStateException("hunter2")));

    assertThat(why.reason().code()).isEqualTo("internal_error");
    assertThat(why.status()).isEqualTo(500);
    assertThat(why.detail()).doesNotContain("hunter2");
  }
}
