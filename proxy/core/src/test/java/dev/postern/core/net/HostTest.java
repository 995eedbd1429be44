package dev.postern.core.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.refusal.Refused;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HostTest {
  @ParameterizedTest
  @CsvSource({
    "API.Example.COM., api.example.com:443",
    "bücher.example:8443, xn--bcher-kva.example:8443",
    "_a.1e100.test, _a.1e100.test:443",
    "[2001:DB8:0:0:1:0:0:1], [2001:db8::1:0:0:1]:443",
    "[::ffff:192.0.2.1]:80, 192.0.2.1:80",
    "[::]:65535, [::]:65535"
  })
  void hasOneSpelling(String text, String canonical) throws Refused {
    assertThat(Authority.parse(text, 443)).hasToString(canonical);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        ".",
        "a..test",
        "a.test..",
        "127.1",
        "0x7f000001",
        "2130706433",
        "0177.0.0.1",
        "127.0.0.257",
        "1.2.3.4.",
        "１２７.０.０.１",
        "a.0x",
        "a b",
        "a%2eb",
        "a.test/x",
        "a／b.test",
        "faß.test",
        "u@a.test",
        "a.test:",
        "a.test:0",
        "a.test:65536",
        "a.test:+80",
        "::1",
        "[::1",
        "[::1]x",
        "[1.2.3.4]",
        "[fe80::1%eth0]",
        "[1::2::3]",
        "[1:2:3:4:5:6:7::8]",
        "[:::]",
        "[1.2.3.4::]",
        "*.a.test"
      })
  void refusesMalformedAuthorities(String text) {
    assertThatThrownBy(() -> Authority.parse(text, 443)).isInstanceOf(Refused.class);
  }

  @Test
  void portCanBeRequired() {
    assertThatThrownBy(() -> Authority.parse("a.test", 0)).hasMessageContaining("needs a port");
  }

  @Test
  void rangeWithStrayBitsIsNotGuessedAt() {
    assertThatThrownBy(() -> Cidr.parse("10.1.2.3/8"))
        .hasMessageContaining("10.0.0.0/8 or 10.1.2.3/32");
  }
}
