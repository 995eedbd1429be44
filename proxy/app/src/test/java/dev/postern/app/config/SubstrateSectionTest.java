package dev.postern.app.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.identity.ClientEntry;
import dev.postern.core.net.Authority;
import dev.postern.core.policy.PolicyLoader;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.substrate.SubstrateSettings;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SubstrateSectionTest {
  @TempDir Path folder;

  @Test
  void sectionIsOffUnlessGivenAndThenHasDefaults() throws Exception {
    assertThat(load("").substrate()).isNull();
    assertThat(load("substrate: {}").substrate().control()).hasToString("api.ate-system.svc:443");
    assertThat(load("substrate: {control: c.test, caFile: a, credentialBundle: b}").substrate())
        .isEqualTo(
            new SubstrateSettings(
                Authority.parse("c.test", 443), folder.resolve("a"), folder.resolve("b")));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "substrate: {control: 'https://c.test'}",
        "substrate: false",
        "ca: {pool: p, cert: c, key: k}",
        "ca: {pool: }"
      })
  void mistakeIsNamedWithItsLine(String yaml) {
    assertThatThrownBy(() -> load(yaml))
        .isInstanceOf(Misconfigured.class)
        .hasMessageContaining("postern.yaml:2");
  }

  @Test
  void shippedGatewayChecksActorsAndHasItsPolicy() throws Exception {
    Path shipped = Path.of("../deploy/substrate");
    Config config = ConfigLoader.load(shipped.resolve("postern.yaml"), Overrides.NONE, Map.of());
    ClientEntry actors = config.clients().listed().get(0);

    assertThat(config.substrate()).isNotNull();
    assertThat(actors.namesBySni()).isTrue();
    assertThat(PolicyLoader.load(shipped.resolve("agent.yaml")).find(actors.policy())).isNotNull();
  }

  private Config load(String yaml) throws Exception {
    Path file = Files.writeString(folder.resolve("postern.yaml"), "version: 1\n" + yaml);
    return ConfigLoader.load(file, Overrides.NONE, Map.of());
  }
}
