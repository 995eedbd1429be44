package dev.postern.app.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.net.Descriptors;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.yaml.YamlFile;
import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TrafficLimitsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          1048576 | {}                            | 16384 1024 8192 1024 | 0
          65536   | {}                            | 16384 1024 8192 1024 | 0
          4096    | {}                            | 1652 1024 1652 1024  | 0
          1024    | {}                            | 380 285 380 285      | 2
          256     | {}                            | 58 44 58 44          | 2
          1024    | {maxConnections: 500}         | 500 1024 260 195     | 1
          1024    | {maxRequests: 100}            | 660 495 100 1024     | 1
          1024    | {maxRequestsPerClient: 350}   | 380 285 380 350      | 1
          4096    | {maxConnections: 100000}      | 2478 1024 826 620    | 2
          """)
  void fitTheDescriptors(int limit, String yaml, String expected, int notes) throws Misconfigured {
    TrafficLimits fitted =
        new TrafficLimits(
            YamlFile.parse(Path.of("limits"), yaml.getBytes(UTF_8))
                .root()
                .map(
                    "maxConnections",
                    "maxConnectionsPerClient",
                    "maxRequests",
                    "maxRequestsPerClient"),
            new Descriptors(limit));

    assertThat(
            "%d %d %d %d"
                .formatted(
                    fitted.connections,
                    fitted.connectionsPerClient,
                    fitted.requests,
                    fitted.requestsPerClient))
        .isEqualTo(expected);
    assertThat(fitted.lowered).hasSize(notes);
  }
}
