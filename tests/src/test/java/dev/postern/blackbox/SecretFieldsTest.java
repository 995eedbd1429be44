package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.TokenIssuer;
import dev.postern.kit.Vault;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Secrets with named fields, several headers, a place in the path, and named commands. */
class SecretFieldsTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final String API_KEY = TokenIssuer.random();
  static final String APP_KEY = TokenIssuer.random();
  static final String BOT = "123456:" + TokenIssuer.random() + "/?#";
  static final String JSON =
      "{\n  \"api_key\": \"%s\",\n  \"app_key\": \"%s\",\n  \"site\": \"eu\"\n}\n"
          .formatted(API_KEY, APP_KEY);
  static final Origin api = lab.origin("api.test", HTTP_2);
  static final Origin chat = lab.origin("chat.test", HTTP_1);
  static final Path runs = lab.file("runs", "");
  static final Path sleeper = lab.file("pid", "");
  static Vault vault;
  static Postern postern;
  static Sandbox sandbox;

  @BeforeAll
  static void start() throws IOException {
    vault = lab.vault();
    vault.recordCalls();
    vault.write("secret/data/agents/pair", "{'data': " + JSON + "}");
    Path saved = lab.file("saved.json", "");
    Files.writeString(saved, JSON.replace("\n", "\r\n"), StandardCharsets.UTF_16);
    Map<String, String> sources = new TreeMap<>();
    sources.put("vault", "vault: {path: secret/agents/pair}");
    sources.put("file", "file: '%s'".formatted(saved));
    sources.put("variable", "fromEnv: PAIR");
    sources.put(
        "lacking",
        "file: '%s'".formatted(lab.file("a", "{\"api_key\": \"%s\"}".formatted(API_KEY))));
    sources.put("bare", "file: '%s'".formatted(lab.file("b", API_KEY)));
    sources.put("twice", "file: '%s'".formatted(lab.file("c", JSON.replace("site", "api_key"))));
    Stream.of("command", "failing", "endless", "hanging", "absent", "unnamed")
        .forEach(name -> sources.put(name, "command: " + name));
    StringBuilder rules = new StringBuilder();
    StringBuilder credentials = new StringBuilder();
    sources.forEach(
        (name, source) -> {
          rules.append("  - {%s, paths: [/%s], credential: %2$s}\n".formatted(api.rule(), name));
          credentials.append(
              "  %s: {%s, inject: {headers: {X-Api: '{api_key}', X-App: 'Key {app_key}'}}}\n"
                  .formatted(name, source));
        });
    postern =
        lab.postern(
                """
                allow:
                %s  - {%s, credential: bot}
                credentials:
                %s  bot: {fromEnv: BOT, inject: {path: "/bot{secret}"}}
                """,
                rules, chat.rule(), credentials)
            .vault(vault)
            .env("PAIR", JSON)
            .env("BOT", BOT)
            .config(
                "commands",
                """
                {command: [sh, -c, 'echo "$0" >>%s; cat %s', '$(id); *'], \
                failing: [sh, -c, 'echo $PAIR; echo $PAIR >&2; exit 3'], endless: ["yes"], \
                hanging: [sh, -c, 'sleep 600 & echo $! >%s; wait'], absent: [no-such-program]}\
                """
                    .formatted(runs, lab.file("pair.json", JSON), sleeper))
            .start();
    sandbox = postern.sandbox();
    api.on(
        "/",
        (request, exchange) ->
            exchange.respond(200).write("eu " + request.headers().entries()).end());
  }

  @ParameterizedTest
  @ValueSource(strings = {"vault", "file", "variable", "command"})
  void eachFieldGoesInItsHeaderAndIsMasked(String source) {
    Reply reply = sandbox.get(api, "/" + source, "X_App: attacker", "X-Api: postern-placeholder");

    assertThat(api.lastRequest().all("X-Api")).containsExactly(API_KEY);
    assertThat(api.lastRequest().all("X-App")).containsExactly("Key " + APP_KEY);
    assertThat(reply.body())
        .startsWith("eu ")
        .contains("Key ****")
        .doesNotContain(API_KEY, APP_KEY, "attacker");
  }

  @Test
  void allFieldsComeFromOneReadOrOneRunWithNoShell() throws IOException {
    for (String source : List.of("/vault", "/command", "/vault", "/command")) {
      assertThat(sandbox.get(api, source).status()).isEqualTo(200);
    }

    assertThat(vault.answers("read", "secret/data/agents/pair")).hasSize(1);
    assertThat(Files.readAllLines(runs)).containsExactly("$(id); *");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "lacking | the secret has no field app_key",
        "bare | give an object with api_key, app_key",
        "twice | repeats a key, on line 4",
        "failing | command failing: it exited with status 3",
        "endless | command endless: its output is longer than 64 KiB",
        "absent | no-such-program was not on PATH",
        "unnamed | command unnamed: the config has no such entry"
      })
  void aBadSourceFailsItsOwnRuleAndSaysWhy(String source, String cause) {
    assertThat(sandbox.get(api, "/" + source).outcome()).isEqualTo("503 secret_unavailable");

    assertThat(postern.running().stderr()).containsOnlyOnce(cause).doesNotContain(API_KEY);
    assertThat(sandbox.get(api, "/file").status()).isEqualTo(200);
  }

  @Test
  void aCommandThatHangsIsEndedWithItsChildren() throws IOException {
    assertThat(sandbox.get(api, "/hanging").outcome()).isEqualTo("503 secret_unavailable");

    Path process = Path.of("/proc", Files.readString(sleeper).strip(), "cmdline");
    eventually().until(() -> !lab.command("cat", process).run().stdout().contains("sleep"));
  }

  @Test
  void thePlaceholderIsReplacedAtTheStartOfThePathAndNowhereElse() {
    chat.on("/bot1", (request, exchange) -> exchange.respond(200).write(request.target()).end());
    String rest = "/botpostern-placeholder?text=postern-placeholder";

    Reply reply = sandbox.get(chat, "/botpostern-placeholder" + rest);

    assertThat(chat.lastRequest().target())
        .isEqualTo("/bot" + BOT.replace("/?#", "%2F%3F%23") + rest);
    assertThat(reply.body()).endsWith(rest).doesNotContain(BOT.substring(7, 30));

    assertThat(sandbox.get(chat, "/say/botpostern-placeholder").status()).isEqualTo(200);
    assertThat(chat.lastRequest().target()).isEqualTo("/say/botpostern-placeholder");
    assertThat(postern.audit().request("/say/botpostern-placeholder").hasNonNull("credential"))
        .isFalse();
    assertThat(String.join("", postern.audit().lines())).doesNotContain(BOT.substring(7, 30));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/bot999:theirs/send",
        "/bot999:theirs",
        "/botpostern-placeholderX/send",
        "/%62ot999:theirs/send",
        "/BOT999:theirs/send",
        "//bot999:theirs/send",
        "/x/../bot999:theirs/send",
        "/botpostern-placeholder/../bot999:theirs/send"
      })
  void anotherKeyInThePathIsRefused(String target) {
    int before = chat.requests().size();

    Reply reply = sandbox.get(chat, target);

    assertThat(reply.outcome()).isEqualTo("403 foreign_credential");
    assertThat(reply.body()).contains("/botpostern-placeholder", "allow: [path]");
    assertThat(chat.requests()).hasSize(before);
  }
}
