package dev.postern.substrate;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.policy.PolicyLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EgressPolicyTest {
  @TempDir Path folder;

  @Test
  void hostsBeyond256GoIntoAnotherRule() throws Exception {
    String yaml = convert(allow(257, "h%d.test:443"), "team").yaml();

    assertThat(yaml.lines().filter("- https:"::equals)).hasSize(2);
    assertThat(yaml.lines().filter(line -> line.contains(".test"))).hasSize(257);
  }

  @Test
  void rulesBeyond256AreRefused() throws Exception {
    assertThat(convert(allow(256, "h.test:%d"), "team").warnings()).isEmpty();
    assertThatThrownBy(() -> convert(allow(257, "h.test:%d"), "team"))
        .hasMessageContaining("257 rules");
  }

  @Test
  void auditModeOpensNoName() throws Exception {
    EgressPolicy egress = convert("mode: audit", "team");

    assertThat(egress.yaml()).endsWith("rules: []\n");
    assertThat(egress.warnings()).singleElement().asString().contains("will not resolve");
  }

  @Test
  void malformedAtespaceIsRefused() {
    assertThatThrownBy(() -> convert("", "a\"\nrules: []")).hasMessageContaining("an atespace");
  }

  private static String allow(int count, String host) {
    return IntStream.rangeClosed(1, count)
        .mapToObj(i -> "- host: " + host.formatted(i))
        .collect(joining("\n", "allow:\n", "\n"));
  }

  private EgressPolicy convert(String rules, String atespace) throws Exception {
    Path file = Files.writeString(folder.resolve("agent.yaml"), "version: 1\n" + rules);
    return EgressPolicy.of(PolicyLoader.load(file).find(null), atespace, Instant.now());
  }
}
