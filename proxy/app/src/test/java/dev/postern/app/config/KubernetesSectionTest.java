package dev.postern.app.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.kubernetes.binding.DefaultPolicies;
import dev.postern.kubernetes.node.NodeSettings;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KubernetesSectionTest {
  @TempDir Path folder;

  @Test
  void nodeProxyMayListenBeyondLoopback() throws Exception {
    Config config =
        load(
            "listen: '0.0.0.0:3128', kubernetes: {defaultPolicies: {'*': base}}",
            Map.of("NODE_NAME", "node-1"));

    assertThat(config.kubernetes())
        .isEqualTo(
            new NodeSettings(
                "node-1",
                new DefaultPolicies(Map.of("*", "base")),
                Duration.ofSeconds(5),
                Duration.ofMinutes(5),
                null,
                null));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          kubernetes: {}                                       | the node is not named
          kubernetes: {nodeName: a&b}                          | not a node's name
          kubernetes: {nodeName: n, staleAfter: 2h}            | at most 60m
          kubernetes: {nodeName: n, defaultPolicies: {a*: p}}  | not a namespace
          kubernetes: {nodeName: n}, sidecar: {templates: t}   | both say who is calling
          kubernetes: {nodeName: n}, clients: []               | both say who is calling
          sidecar: {}                                          | "templates" is missing
          sidecar: {templates: t}, listen: "0.0.0.0:3128"      | beyond loopback
          """)
  void mistakesAreNamed(String yaml, String problem) {
    assertThatThrownBy(() -> load(yaml, Map.of()))
        .isInstanceOf(Misconfigured.class)
        .hasMessageContaining(problem);
  }

  private Config load(String yaml, Map<String, String> environment) throws Exception {
    Path file = Files.writeString(folder.resolve("postern.yaml"), "{version: 1, " + yaml + "}");
    return ConfigLoader.load(file, Overrides.NONE, environment);
  }
}
