package dev.postern.blackbox;

import static dev.postern.kit.ModelMocks.DONE;
import static dev.postern.kit.ModelMocks.OUTPUT;
import static dev.postern.kit.ModelMocks.TOOL_CALL;
import static dev.postern.kit.ModelMocks.quoted;
import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Command;
import dev.postern.kit.Desk;
import dev.postern.kit.Head;
import dev.postern.kit.Lab;
import dev.postern.kit.ModelMocks;
import dev.postern.kit.Network;
import dev.postern.kit.Origin;
import dev.postern.kit.Running;
import dev.postern.kit.Tools;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Real agents, from {@code policy init --agent} to a finished task. All of it runs in a network
 * namespace with only loopback, where the providers' names lead to mocks.
 */
class AgentsTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final String KEY = "made-up-key-0123456789abcdefghij";

  final Desk desk = new Desk(lab);
  final List<String> hosts = new ArrayList<>();
  Network network;
  String keyVariable;

  @BeforeEach
  void isolate() {
    List.of("bwrap", "socat", "git").forEach(Tools::require);
    network = new Network(lab);
    desk.commandAsCaller("git", "init", "-q").output();
  }

  /** The address looks public, since presets open no private range. */
  Origin mock(String host) {
    Origin origin = lab.origin(host, HTTP_1);
    String address = "11.0.0." + (hosts.size() + 1);
    network.serve(origin, address, 443);
    hosts.add(host + ": " + address);
    return origin;
  }

  void draft(String agent, String variable) {
    keyVariable = variable;
    desk.write(
        "../postern.yaml",
        """
        version: 1
        policy: agent.yaml
        upstream: {caFiles: ['%s'], hosts: {%s}, dnsServers: ['127.0.0.1:53']}
        """
            .formatted(lab.ca().certificateFile(), String.join(", ", hosts)));
    // With no package tool on PATH, the draft holds only the agent.
    lab.jar("policy", "init", "--agent", agent, "--out", desk.path("../agent.yaml"))
        .env("PATH", lab.folder())
        .env(variable, KEY)
        .output();
    lab.jar("policy", "check", "--strict", desk.path("../agent.yaml")).output();
  }

  Command inProject(Object... words) {
    return network
        .command(words)
        .in(desk.path(""))
        .env("HOME", desk.path(".."))
        .env("PATH", Tools.agents() + "/.bin:" + Tools.clients() + ":/usr/bin:/bin")
        .env("POSTERN_JAVA_OPTS", "-XX:TieredStopAtLevel=1")
        .env(keyVariable, KEY);
  }

  Running exec(Object... words) {
    return inProject("tool/bin/postern", "exec", "--config", "../postern.yaml", "--")
        .with(words)
        .run();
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
    Origin api = mock("api.anthropic.com");
    ModelMocks.anthropic(api, "Bash", "{\"command\":" + quoted(TOOL_CALL) + "}", OUTPUT);
    draft("claude-code", "ANTHROPIC_API_KEY");

    Running run = exec("claude", "-p", "hi", "--allowedTools", "Bash");

    assertFinished(run);
    assertOnlyTheMockSawTheKey(api, "/v1/messages", "x-api-key", KEY);
    assertThat(run.stderr()).contains("denied, but not needed");
  }

  @Test
  void claudeCodeFetchesAnAllowedPage() {
    Origin api = mock("api.anthropic.com");
    Origin docs = mock("docs.corp.example");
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
    draft("claude-code", "ANTHROPIC_API_KEY");
    desk.write(
        "../agent.yaml",
        desk.read("../agent.yaml").replace("# - {preset: github}", "- docs.corp.example"));

    assertFinished(exec("claude", "-p", "hi", "--tools=WebFetch", "--allowedTools=WebFetch"));

    assertThat(docs.targets()).contains("/page");
  }

  @Test
  void claudeCodeFirstInteractiveStart() throws IOException {
    Origin api = mock("api.anthropic.com");
    Origin platform = mock("platform.claude.com");
    ModelMocks.anthropic(api, "Bash", "{\"command\":" + quoted(TOOL_CALL) + "}", OUTPUT);
    draft("claude-code", "ANTHROPIC_API_KEY");
    desk.write(
        "../session",
        "stty rows 50 cols 120; tool/bin/postern exec --config ../postern.yaml --"
            + " claude --permission-mode=default --allowedTools=Bash hi; echo status $?");

    try (Running terminal =
        inProject("socat", "-t5", "-", "EXEC:sh ../session,pty,setsid,ctty,stderr")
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
    Origin api = mock("api.openai.com");
    ModelMocks.openAi(api);
    draft("codex", "OPENAI_API_KEY");

    // The namespace needs root, and root cannot start Codex's own sandbox within this one.
    assertFinished(exec("codex", "exec", "--sandbox", "danger-full-access", "hi"));

    assertOnlyTheMockSawTheKey(api, "/v1/responses", "Authorization", "Bearer " + KEY);
    assertThat(api.requests()).extracting(Head::method).containsOnly("GET");
  }

  @Test
  void geminiCli() {
    Origin api = mock("generativelanguage.googleapis.com");
    ModelMocks.gemini(api);
    draft("gemini-cli", "GEMINI_API_KEY");

    assertFinished(exec("gemini", "--skip-trust", "--yolo", "-p", "hi"));

    assertOnlyTheMockSawTheKey(api, "/v1beta/", "x-goog-api-key", KEY);
  }

  @Test
  void theOpenAiSdkRetrievesCancelsAndCounts() {
    Origin api = mock("api.openai.com");
    draft("codex", "OPENAI_API_KEY");
    desk.write("../agent.yaml", desk.read("../agent.yaml").replace(": codex", ": openai"));
    String script =
        """
        const { responses } = new (require(process.argv[1]))();
        for (const call of [responses.retrieve('resp_1'), responses.cancel('resp_1'), responses.inputTokens.count({})])
          call.asResponse();
        """;

    Running run = exec("node", "-e", script, Tools.agents().resolve("openai"));

    assertThat(run.exitStatus()).as(run.stderr()).isZero();
    assertThat(api.requests())
        .hasSize(3)
        .allMatch(request -> request.header("Authorization").equals("Bearer " + KEY));
  }
}
