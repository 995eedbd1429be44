package dev.postern.tools.policy.starter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.policy.PolicyLoader;
import dev.postern.core.policy.Rule;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StarterPolicyTest {
  private final Path home;

  StarterPolicyTest(@TempDir Path home) {
    this.home = home;
  }

  private Path write(String name, String text) throws IOException {
    Path file = home.resolve(name);
    Files.createDirectories(file.getParent());
    return Files.writeString(file, text);
  }

  private void tool(String name, String script) throws IOException {
    Files.setPosixFilePermissions(
        write("bin/" + name, "#!/bin/sh\n" + script + "\n"),
        PosixFilePermissions.fromString("rwx------"));
  }

  private void answers(String name, String answer) throws IOException {
    tool(name, "/bin/cat <<'END'\n" + answer + "\nEND");
  }

  private String draft(Duration patience) {
    var environment = Map.of("PATH", home.resolve("bin").toString(), "REPO", "https://env.test");
    return StarterPolicy.draft(new Machine(environment, home, home, patience), null);
  }

  private String draft() {
    return draft(Duration.ofSeconds(30));
  }

  private List<String> rules(String draft) throws Exception {
    return PolicyLoader.load(write("draft.yaml", draft)).all().stream()
        .flatMap(policy -> policy.allowRules().stream())
        .map(Rule::name)
        .distinct()
        .toList();
  }

  @Test
  void asksEachTool() throws Exception {
    answers(
        "npm",
        "{\"registry\": \"https://NPM.test:443/\", \"@a:registry\": \"http://10.1.2.3:4873/a/\"}");
    answers(
        "pip3",
        """
        :env:.index-url='https://pip.test/r/simple/'
        global.index-url='https://overridden.test/simple'
        global.extra-index-url='\\nhttps://b.test/simple\\nhttps://c.test/simple'""");
    answers("go", "https://go.test|http://localhost:3000,direct\nsums.test+1234+key");
    answers("apt-get", "http://apt.test/debian/\nhttp://apt.test/debian/\nfile:/srv/debs/");
    tool("mvn", "exit 1");
    write(
        ".m2/settings.xml",
        """
        <settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
          <mirrors>
            <mirror><url> https://maven.test/all </url></mirror>
            <mirror><url>https://blocked.test/</url><blocked>true</blocked></mirror>
            <!-- <mirror><url>https://old.test/</url></mirror> -->
          </mirrors>
          <profiles>
            <profile><id>on</id><repositories><repository><url>${env.REPO}/m</url></repository></repositories></profile>
            <profile><id>off</id><repositories><repository><url>https://off.test</url></repository></repositories></profile>
          </profiles>
          <activeProfiles><activeProfile>on</activeProfile></activeProfiles>
        </settings>""");
    tool("cargo", "exit 1");
    write(
        ".cargo/config.toml",
        "[source.m]\n# registry = 'https://old.test'\nregistry = \"sparse+https://cargo.test/c/index/\"\n");

    String draft = draft();

    assertThat(rules(draft))
        .containsExactly(
            "npm npm.test",
            "npm 10.1.2.3:4873/a",
            "pip pip.test/r",
            "pip b.test",
            "pip c.test",
            "maven maven.test/all",
            "maven env.test/m",
            "go go.test",
            "go localhost:3000",
            "go sums.test",
            "cargo cargo.test/c",
            "apt apt.test/debian");
    assertThat(draft).contains("private: \"10.1.2.3\"", "apt: one of its sources is not a plain");
  }

  @Test
  void cargosSettingsAreReadAsToml() throws Exception {
    tool("cargo", "");
    write(
        ".cargo/config.toml",
        "\uFEFFregistries = {a.index = 'https://a.test', b = {\"index\" = \'\'\'https://b.test\'\'\'}}\n[registry]\ndefault = 'a'\n");
    assertThat(rules(draft())).containsExactly("cargo a.test", "cargo b.test");

    write(".cargo/config.toml", "token = hunter2\n");
    assertThat(draft()).contains("cargo: config.toml is not valid TOML").doesNotContain("hunter2");
  }

  @Test
  void pipTellsItsDefaultInItsHelp() throws Exception {
    tool(
        "pip",
        "[ $1 = config ] || echo ' -i <url>  Base URL (default https://pip.test/simple). This'");
    assertThat(rules(draft())).containsExactly("pip pip.test");
  }

  @Test
  void saysWhatItCouldNotLearn() throws Exception {
    tool("npm", "echo hunter2");
    tool("go", "echo hunter2; exit 3");
    tool("cargo", "");
    tool("mvn", "");
    write(".m2/settings.xml", "<!DOCTYPE settings [<!ENTITY a 'https://a.test'>]><settings/>");
    String draft = draft();
    assertThat(rules(draft)).isEmpty();
    assertThat(draft)
        .contains(
            "npm's answer is not JSON",
            "pip is not on PATH",
            "failed with status 3",
            "cargo: its settings name no registry",
            "settings.xml cannot be read")
        .doesNotContain("hunter2");
  }

  @Test
  void givesUpOnAToolThatHangs() throws Exception {
    tool("npm", "/bin/sleep 60");
    assertThat(draft(Duration.ofMillis(200))).contains("\"npm config\" did not answer in time");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "https://me:hunter2@m.test/a",
        "https://hunter2@m.test",
        "https://me:p@hunter2@m.test/",
        "https://hunter2/x@m.test/",
        "https://hunter2#x@m.test/",
        "https://m.test/a?token=hunter2",
        "https://m.test/hunter2Ab9xQ4zLk/a",
        "https://m.test/t/hunter2/a",
        "https://m.test/a\"}, hunter2.test, {host: \"b",
        "ssh://hunter2@m.test/"
      })
  void copiesNoCredential(String url) throws Exception {
    answers("apt-get", url);
    String draft = draft();
    assertThat(draft).doesNotContain("hunter2").contains("left out");
    assertThat(rules(draft)).allMatch(name -> name.startsWith("apt m.test"));
  }
}
