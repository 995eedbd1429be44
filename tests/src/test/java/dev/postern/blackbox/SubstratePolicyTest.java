package dev.postern.blackbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Running;
import dev.postern.kit.Setup;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.yaml.snakeyaml.Yaml;

class SubstratePolicyTest {
  @RegisterExtension static final Lab lab = new Lab();

  @Test
  void printsEachHostOnceForAPortAndSaysWhatSubstrateCannotExpress() {
    String rules =
        """
        allow:
          - {host: api.test, methods: [GET]}
          - {host: "api.test:443", methods: [POST]}
          - {host: "*.cdn.test:443"}
          - {host: "db.test:5432", tunnel: true}
          - {host: 192.0.2.7}
          - {host: a_b.test}
          - {host: old.test, expires: 2020-01-01}
        deny:
          - {host: private.cdn.test}
          - {host: elsewhere.test}
        """;
    Path policy = lab.file("agent.yaml", Setup.policyFile("agent", rules));

    Running printed = lab.jar("policy", "substrate", policy, "--atespace", "123").run();

    assertThat(printed.exitStatus()).as(printed.stderr()).isZero();
    assertThat(parse(printed.stdout()))
        .isEqualTo(
            parse(
                """
                metadata: {atespace: "123", name: default}
                rules:
                  - http: {hostnames: [api.test], ports: {numbers: [80]}}
                  - https: {hostnames: ["*.cdn.test", api.test], ports: {numbers: [443]}}
                  - tls_passthrough: {hostnames: [db.test], ports: {numbers: [5432]}}
                """));
    assertThat(printed.stderr())
        .hasLineCount(5)
        .contains(
            "*.cdn.test:443 covers one label",
            "192.0.2.7 is left out",
            "a_b.test is left out",
            "old.test is left out",
            "deny for private.cdn.test");
  }

  private static Object parse(String yaml) {
    return new Yaml().load(yaml);
  }
}
