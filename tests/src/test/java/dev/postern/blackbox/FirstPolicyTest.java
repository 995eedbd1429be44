package dev.postern.blackbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Running;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The ways to a first policy: a draft, an example and a preset. */
class FirstPolicyTest {
  @RegisterExtension static final Lab lab = new Lab();

  @Test
  void aDraftAndTheExamplesPassTheStrictCheck() throws Exception {
    Path tools = lab.folder();
    Path apt = tools.resolve("apt-get");
    Files.writeString(apt, "#!/bin/sh\necho https://apt.test/debian/\n");
    Files.setPosixFilePermissions(apt, PosixFilePermissions.fromString("rwx------"));
    Path policies = lab.folder();
    Path draft = policies.resolve("draft.yaml");
    for (String name : List.of("coding-agent.yaml", "ci-build.yaml", "research.yaml")) {
      Files.copy(Path.of("../policies", name), policies.resolve(name));
    }

    lab.jar("policy", "init", "--out", draft).env("PATH", tools).output();

    assertThat(draft).content().contains("{preset: apt, host: \"apt.test/debian\"}");
    Running check = lab.jar("policy", "check", "--strict", policies).run();
    assertThat(check.exitStatus()).as(check.stdout() + check.stderr()).isZero();
  }

  @Test
  void aDraftForAnAgentNamesItsKeyButNeverHoldsIt() {
    Running set =
        lab.jar("policy", "init", "--agent", "codex")
            .env("PATH", lab.folder())
            .env("OPENAI_API_KEY", "hush")
            .run();
    Running unset = lab.jar("policy", "init", "--agent", "codex").env("PATH", lab.folder()).run();
    Running unknown = lab.jar("policy", "init", "--agent", "claude").run();

    assertThat(set.stdout())
        .contains("fromEnv: OPENAI_API_KEY", "placeholderEnv: [CODEX_API_KEY, OPENAI_API_KEY]")
        .doesNotContain("hush");
    assertThat(unset.stderr()).contains("CODEX_API_KEY is not set");
    assertThat(unknown.stderr().lines()).singleElement().asString().contains("claude-code");
  }

  @Test
  void aDraftOverwritesNothing() throws Exception {
    Path mine = Files.writeString(lab.folder().resolve("mine.yaml"), "mine");

    Running init = lab.jar("policy", "init", "--out", mine).env("PATH", lab.folder()).run();

    assertThat(init.exitStatus()).isEqualTo(1);
    assertThat(init.stderr()).contains("it exists");
    assertThat(mine).hasContent("mine");
  }

  @Test
  void theJarPrintsAPresetWithItsComments() {
    assertThat(Path.of("../policies/presets/npm.yaml"))
        .content()
        .isEqualToIgnoringNewLines(lab.jar("policy", "presets", "npm").output());
  }
}
