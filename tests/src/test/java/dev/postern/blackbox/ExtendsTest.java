package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Running;
import dev.postern.kit.Sandbox;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** {@code extends} and {@code basePolicy}, in a running proxy and in the commands. */
class ExtendsTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);

  final Path folder = lab.folder();

  Path write(String name, String rules) {
    Path next = lab.file("next", "version: 1\n" + rules);
    return unchecked(
        () -> Files.move(next, folder.resolve(name + ".yaml"), StandardCopyOption.ATOMIC_MOVE));
  }

  @Test
  void aParentsEditReachesOpenRequestsAndTheBasePolicyGivesOnlyItsDenies() {
    write(
        "company",
        "allow: {%s}\ndeny: {name: no-keys, host: api.test, paths: /keys}".formatted(api.rule()));
    write("shared", "allow: {%s, paths: [/shared/**, /keys]}".formatted(api.rule()));
    Path team = write("team", "extends: [shared]\nallow: {%s, paths: /own}".formatted(api.rule()));
    Postern postern =
        lab.postern("").config("policy", team).config("basePolicy", "company").start();
    Sandbox sandbox = postern.sandbox();

    assertThat(
            Stream.of("/own", "/shared/a", "/keys", "/other")
                .map(path -> sandbox.get(api, path).outcome()))
        .containsExactly("200", "200", "403 denied_by_rule", "403 path_not_allowed");
    assertThat(postern.audit().request("/keys").path("policy").asText()).isEqualTo("team");

    CompletableFuture<Exchange> held = api.holds("/shared/open");
    Exchange open = sandbox.tunnel(api, HTTP_1).send("GET", "/shared/open");
    held.join();
    write("shared", "deny: {host: api.test, paths: /shared/**}");
    assertThat(open.reply().outcome()).isEqualTo("403 denied_by_rule");

    unchecked(() -> Files.delete(folder.resolve("company.yaml")));
    eventually().until(() -> sandbox.get(api, "/own").outcome(), "403 unknown_client"::equals);
  }

  @Test
  void explainNamesTheFileThatDecidedAndCheckTheLineOfAMistake() {
    write(
        "base",
        "\n\ndeny: [evil.test]\nallow: {host: mcp.test, mcp: {tools: {name: comment, arguments: {repo: app}}}}");
    Path team = write("team", "extends: base\nallow: [evil.test]");

    assertThat(lab.jar("policy", "explain", team, "GET", "https://evil.test/").run().stdout())
        .contains("denied_by_rule", "base.yaml:4");
    Running call =
        lab.jar("policy", "explain", folder, "--name", "team", "POST", "https://mcp.test/")
            .with("--operation", "tool comment", "--argument", "repo=other")
            .run();
    assertThat(call.stdout()).contains("operation_not_allowed", "repo: app", "base.yaml:5");

    write("base", "extends: [team]");
    write("third", "\nextends:\n  - bse");
    assertThat(lab.jar("policy", "check", folder).run().stdout())
        .containsPattern("base.yaml:2: .*cycle")
        .containsPattern("third.yaml:4: .*\"bse\".*did you mean \"base\"");
  }
}
