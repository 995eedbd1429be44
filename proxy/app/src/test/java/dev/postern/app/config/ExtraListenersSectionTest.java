package dev.postern.app.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.net.IpLiteral;
import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExtraListenersSectionTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          , address: 192.0.2.1 | 192.0.2.2 | 192.0.2.1
          ''                   | 192.0.2.2 | 192.0.2.2
          ''                   | ''        | 127.0.0.3
          """)
  void answerComesFromTheFileThenTheVariableThenTheListener(
      String key, String variable, String answer) throws Exception {
    Config config =
        load("transparent: {https: 127.0.0.3:443, dns: 127.0.0.1:53" + key + "}", variable);

    assertThat(config.transparent().addresses()).containsExactly(IpLiteral.parse(answer));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          transparent: {https: 0.0.0.0:443}                    | ''   | beyond loopback
          transparent: {http: 0.0.0.0:80}                      | ''   | beyond loopback
          transparent: {dns: 0.0.0.0:53, address: 192.0.2.1}   | ''   | beyond loopback
          listenTls: {address: 0.0.0.0:3129, cert: c, key: k}  | ''   | beyond loopback
          listenTls: {address: 127.0.0.1:3129, cert: c}        | ''   | key
          transparent: {http: 127.0.0.1:3128}                  | ''   | listen and transparent.http
          transparent: {dns: 127.0.0.1:53}                     | ''   | no address to answer with
          transparent: {dns: 127.0.0.1:53, address: []}        | ''   | no address to answer with
          transparent: {dns: 127.0.0.1:53, address: 0.0.0.0}   | ''   | wildcard
          transparent: {dns: 127.0.0.1:53}                     | name | holds "name"
          transparent: {dns: 127.0.0.1:53} | ::1,::2,::3,::4,::5      | at most 4
          """)
  void mistakeIsNamedWithItsLine(String yaml, String variable, String message) {
    assertThatThrownBy(() -> load(yaml, variable))
        .isInstanceOf(Misconfigured.class)
        .hasMessageContainingAll("postern.yaml:2", message);
  }

  private Config load(String yaml, String variable) throws Exception {
    Path file = Files.writeString(folder.resolve("postern.yaml"), "version: 1\n" + yaml);
    return ConfigLoader.load(file, Overrides.NONE, Map.of("POSTERN_TRANSPARENT_ADDRESS", variable));
  }
}
