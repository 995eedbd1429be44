package dev.postern.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.slf4j.Logger;

class LoggingTest {
  @Test
  void aLibraryGetsItsOwnNameAndOnlyItsErrorsThrough() {
    Logger netty = new Logging().getLoggerFactory().getLogger("io.netty.Codec");

    // Without a name, Netty would turn to java.util.logging, and print its warnings there.
    assertThat(netty.getName()).isEqualTo("io.netty.Codec");
    assertThat(netty.isWarnEnabled()).isFalse();
    assertThat(netty.isErrorEnabled()).isTrue();
    assertThat(new Logging().getLoggerFactory().getLogger(Proxy.class.getName()).isInfoEnabled())
        .isTrue();
  }
}
