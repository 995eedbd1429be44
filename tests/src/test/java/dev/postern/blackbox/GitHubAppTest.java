package dev.postern.blackbox;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Audit;
import dev.postern.kit.Command;
import dev.postern.kit.GitHubMock;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.RsaKey;
import dev.postern.kit.Running;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** One App credential for the API and for git, narrowed to one repository. */
class GitHubAppTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final RsaKey KEY = new RsaKey();
  static GitHubMock gitHub;
  static Origin forge;

  @BeforeAll
  static void start() {
    gitHub = new GitHubMock(lab, "ghe.test", KEY);
    forge = gitHub.origin;
  }

  static String policy(String keyFile, String repository) {
    return """
        allow: {%s, credential: github}
        credentials:
          github:
            githubApp: {%s, privateKey: {file: '%s'}, repositories: [%s], permissions: {contents: write}}
        """
        .formatted(forge.rule(), gitHub.app(), lab.file("app.pem", keyFile), repository);
  }

  @Test
  void gitPushesToTheListedRepositoryAndToNoOther() {
    Sandbox sandbox =
        lab.postern(policy(KEY.pkcs1().replace("\n", "\r\n"), "app")).start().sandbox();
    gitHub.tokens.clear();
    Path work = lab.folder();
    sandbox.git("clone", "-q", forge.url("/acme/app.git"), work).output();
    sandbox
        .git("-c", "user.name=Agent", "-c", "user.email=agent@example.com")
        .with("commit", "-q", "--allow-empty", "-m", "From the sandbox")
        .in(work)
        .output();

    sandbox.git("push", "-q", "origin", "HEAD:refs/heads/fix").in(work).output();
    Running elsewhere = sandbox.git("push", forge.url("/acme/other.git"), "HEAD").in(work).run();

    assertThat(
            lab.command("git", "log", "fix")
                .in(gitHub.repositories.resolve("acme/app.git"))
                .output())
        .contains("From the sandbox");
    assertThat(elsewhere.stderr()).contains("Access not granted");
    assertThat(sandbox.get(forge, "/api/v3/repos/acme/app").status()).isEqualTo(200);
    assertThat(gitHub.tokens.values())
        .singleElement()
        .hasToString("{\"repositories\":[\"app\"],\"permissions\":{\"contents\":\"write\"}}");
  }

  @Test
  @Tag("all-clients")
  void ghStartsOnPlaceholdersAndSeesOneRepositoryOverRestAndGraphQl() {
    Setup setup = lab.postern(policy(KEY.pkcs1(), "app"));
    Postern postern = setup.start();
    JsonNode variables =
        Audit.parse(
            setup
                .command("env", "--json", "--proxy", "http://127.0.0.1:" + postern.port())
                .output());
    Function<List<String>, Running> gh =
        words -> {
          Command command = lab.command("gh", "api").with(words.toArray());
          variables.properties().forEach(one -> command.env(one.getKey(), one.getValue().asText()));
          return command.env("GH_NO_UPDATE_NOTIFIER", 1).env("DO_NOT_TRACK", 1).run();
        };
    String graphQl = forge.url("/api/graphql");

    assertThat(gh.apply(List.of(forge.url("/api/v3/repos/acme/app"))).stdout())
        .contains("acme/app");
    assertThat(gh.apply(List.of(forge.url("/api/v3/repos/acme/other"))).stderr()).contains("404");
    assertThat(gh.apply(List.of(graphQl, "--input", query("app"))).stdout())
        .contains("\"name\": \"app\"");
    assertThat(gh.apply(List.of(graphQl, "--input", query("other"))).stdout())
        .contains("NOT_FOUND");
  }

  static String query(String name) {
    return lab.file(
            "query.json",
            """
            {"query": "query($name: String!) {repository(owner: \\"acme\\", name: $name) {name}}",
             "variables": {"name": "%s"}}
            """
                .formatted(name))
        .toString();
  }

  @Test
  void aBadKeyOrARefusalIsLoggedWithItsCause() {
    Postern postern = lab.postern("allow: []").start();
    Map.of(
            policy(new RsaKey().pkcs8(), "app"), "401 (A JSON web token could not be decoded)",
            policy(KEY.pkcs1(), "gone"), "422 (There is at least one repository",
            policy(KEY.pkcs1().substring(0, 900), "app"), "damaged or cut short",
            policy("ghp_not-a-key", "app"), "holds no PEM private key",
            policy(lab.ca().root().keyPem(), "app"), "is not an RSA key")
        .forEach(
            (policy, cause) -> {
              postern.reload(policy);
              assertThat(postern.sandbox().get(forge, "/api/v3/repos/acme/app").outcome())
                  .isEqualTo("503 secret_unavailable");
              assertThat(postern.running().stderr()).containsOnlyOnce(cause);
            });
  }
}
