package dev.postern.blackbox;

import static dev.postern.kit.AgentDesk.KEY;
import static dev.postern.kit.ModelMocks.DONE;
import static dev.postern.kit.ModelMocks.OUTPUT;
import static dev.postern.kit.ModelMocks.TOOL_CALL;
import static dev.postern.kit.ModelMocks.quoted;
import static dev.postern.kit.Steps.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.AgentDesk;
import dev.postern.kit.Desk;
import dev.postern.kit.Head;
import dev.postern.kit.Lab;
import dev.postern.kit.ModelMocks;
import dev.postern.kit.Origin;
import dev.postern.kit.Running;
import dev.postern.kit.Steps;
import dev.postern.kit.Tools;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Real agents, from {@code policy init --agent} to a finished task, and to the end of a budget. */
class AgentsTest {
  @RegisterExtension static final Lab lab = new Lab();

  final AgentDesk project = new AgentDesk(lab);
  final Desk desk = project.desk;

  @BeforeEach
  void keepClearOfMidnight() {
    Steps.awaitTheSameDayFor(Duration.ofMinutes(2));
  }

  void assertRecordedTokensOf(long answers) {
    List<JsonNode> records = project.records();
    assertThat(answers).isPositive();
    assertThat(records.stream().mapToLong(one -> one.path("tokens_in").asLong()).sum())
        .isEqualTo(answers * ModelMocks.TOKENS_IN);
    assertThat(records.stream().mapToLong(one -> one.path("tokens_out").asLong()).sum())
        .isEqualTo(answers * ModelMocks.TOKENS_OUT);
  }

  /** The first run spends the budget, and the second, which shares it, finds none left. */
  void assertStopsAtItsBudget(Object... command) {
    project.editPolicy("credential: model", "credential: model, llm: {tokens: 20000/day}");
    project.exec(command);
    int before = project.records().size();

    Running stopped = project.exec(command);

    assertThat(stopped.exitStatus()).isNotZero();
    assertThat(stopped.stdout() + stopped.stderr()).contains("The token budget is used up");
    assertThat(project.records().stream().skip(before))
        .noneMatch(record -> record.path("tokens_in").asLong() > 0)
        .filteredOn(record -> record.path("reason").asText().equals("budget_exhausted"))
        .hasSizeBetween(1, 12);
  }

  static long calls(Origin api, String path) {
    return api.targets().stream().filter(target -> target.startsWith(path)).count();
  }

  void assertFinished(Running run) {
    String all = run.stdout() + run.stderr();
    assertThat(run.exitStatus()).as(all).isZero();
    assertThat(run.stdout()).as(all).contains(DONE);
    assertThat(run.stderr())
        .as("every denial is one that it can do without")
        .doesNotContain("_not_allowed)");
  }

  void assertOnlyTheMockSawTheKey(Origin api, String path, String header, String value) {
    assertThat(api.requests())
        .filteredOn(request -> request.target().startsWith(path))
        .isNotEmpty()
        .allSatisfy(request -> assertThat(request.all(header)).containsExactly(value));
    assertThat(desk.read("seen")).contains("HOME=").doesNotContain(KEY);
  }

  @Test
  void claudeCodeHeadless() {
    Origin api = project.mock("api.anthropic.com");
    ModelMocks.anthropic(api, "Bash", "{\"command\":" + quoted(TOOL_CALL) + "}", OUTPUT);
    project.draft("claude-code", "ANTHROPIC_API_KEY");

    Running run = project.exec("claude", "-p", "hi", "--allowedTools", "Bash");

    assertFinished(run);
    assertOnlyTheMockSawTheKey(api, "/v1/messages", "x-api-key", KEY);
    assertThat(run.stderr()).contains("denied, but not needed", "tokens: ");
    assertRecordedTokensOf(calls(api, "/v1/messages"));
    assertStopsAtItsBudget("claude", "-p", "hi", "--allowedTools", "Bash");
  }

  @Test
  void claudeCodeFetchesAnAllowedPage() {
    Origin api = project.mock("api.anthropic.com");
    Origin docs = project.mock("docs.corp.example");
    api.on(
        "/api/web/domain_info",
        (request, exchange) ->
            exchange
                .respond(200, "Content-Type: application/json")
                .write("{\"can_fetch\":true}")
                .end());
    ModelMocks.anthropic(
        api,
        "WebFetch",
        "{\"url\":\"https://docs.corp.example/page\",\"prompt\":\"read\"}",
        "call_1");
    project.draft("claude-code", "ANTHROPIC_API_KEY");
    desk.write(
        "../agent.yaml",
        desk.read("../agent.yaml").replace("# - {preset: github}", "- docs.corp.example"));

    assertFinished(
        project.exec("claude", "-p", "hi", "--tools=WebFetch", "--allowedTools=WebFetch"));

    assertThat(docs.targets()).contains("/page");
  }

  @Test
  void claudeCodeFirstInteractiveStart() throws IOException {
    Origin api = project.mock("api.anthropic.com");
    Origin platform = project.mock("platform.claude.com");
    ModelMocks.anthropic(api, "Bash", "{\"command\":" + quoted(TOOL_CALL) + "}", OUTPUT);
    project.draft("claude-code", "ANTHROPIC_API_KEY");
    desk.write(
        "../session",
        "stty rows 50 cols 120; tool/bin/postern exec --config ../postern.yaml --"
            + " claude --permission-mode=default --allowedTools=Bash hi; echo status $?");

    try (Running terminal =
        project
            .inProject("socat", "-t5", "-", "EXEC:sh ../session,pty,setsid,ctty,stderr")
            .env("TERM", "xterm")
            .start()) {
      answer(terminal, "style", "\r");
      answer(terminal, "custom", "\033[A", "\r");
      answer(terminal, "Security", "\r");
      answer(terminal, "trust", "\033[B", "\r");
      answer(terminal, DONE, "/exit", "\r");

      assertThat(terminal.awaitOutput("status (\\d+)").group(1)).isEqualTo("0");
      assertThat(terminal.stdout()).doesNotContain("If that was wanted");
    }
    assertThat(platform.targets()).contains("/v1/oauth/hello");
    assertOnlyTheMockSawTheKey(api, "/v1/messages", "x-api-key", KEY);
  }

  static void answer(Running terminal, String prompt, String... keys) throws IOException {
    terminal.awaitOutput(prompt);
    for (String key : keys) {
      // A dialog drops keys that come as it opens, and only a still screen shows that it is ready.
      AtomicInteger drawn = new AtomicInteger();
      eventually()
          .during(Duration.ofSeconds(1))
          .until(() -> drawn.getAndSet(terminal.stdout().length()) == drawn.get());
      terminal.process().getOutputStream().write(key.getBytes(UTF_8));
      terminal.process().getOutputStream().flush();
    }
  }

  @Test
  void codexOverItsWebSocket() {
    Origin api = project.mock("api.openai.com");
    AtomicInteger answers = ModelMocks.openAi(api);
    project.draft("codex", "OPENAI_API_KEY");

    // The namespace needs root, and root cannot start Codex's own sandbox within this one.
    assertFinished(project.exec("codex", "exec", "--sandbox", "danger-full-access", "hi"));

    assertOnlyTheMockSawTheKey(api, "/v1/responses", "Authorization", "Bearer " + KEY);
    assertThat(api.requests()).extracting(Head::method).containsOnly("GET");
    assertRecordedTokensOf(answers.get());
    assertStopsAtItsBudget("codex", "exec", "--sandbox", "danger-full-access", "hi");
  }

  @Test
  void geminiCli() {
    Origin api = project.mock("generativelanguage.googleapis.com");
    ModelMocks.gemini(api);
    project.draft("gemini-cli", "GEMINI_API_KEY");

    assertFinished(project.exec("gemini", "--skip-trust", "--yolo", "-p", "hi"));

    assertOnlyTheMockSawTheKey(api, "/v1beta/", "x-goog-api-key", KEY);
    assertRecordedTokensOf(calls(api, "/v1beta/models/"));
    assertStopsAtItsBudget("gemini", "--skip-trust", "--yolo", "-p", "hi");
  }

  @Test
  void theOpenAiSdkRetrievesCancelsAndCounts() {
    Origin api = project.mock("api.openai.com");
    project.draft("codex", "OPENAI_API_KEY");
    desk.write("../agent.yaml", desk.read("../agent.yaml").replace(": codex", ": openai"));
    String script =
        """
        const { responses } = new (require(process.argv[1]))();
        for (const call of [responses.retrieve('resp_1'), responses.cancel('resp_1'), responses.inputTokens.count({})])
          call.asResponse();
        """;

    Running run = project.exec("node", "-e", script, Tools.agents().resolve("openai"));

    assertThat(run.exitStatus()).as(run.stderr()).isZero();
    assertThat(api.requests())
        .hasSize(3)
        .allMatch(request -> request.header("Authorization").equals("Bearer " + KEY));
  }
}
