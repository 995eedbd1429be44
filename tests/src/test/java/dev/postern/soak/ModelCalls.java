package dev.postern.soak;

import static dev.postern.kit.Bytes.json;
import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Load;
import dev.postern.kit.ModelMocks;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Tunnel;
import dev.postern.kit.Wire;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;

/** Calls to models, answered whole, as events and over a WebSocket, with their tokens counted. */
final class ModelCalls implements Workload {
  private static final String PROMPT = "word ".repeat(4000) + ModelMocks.OUTPUT;

  private final Origin provider;
  private final AtomicInteger sent;
  private final AtomicInteger answered = new AtomicInteger();
  private final AtomicInteger abandoned = new AtomicInteger();

  ModelCalls(Lab lab, AtomicInteger sent) {
    this.sent = sent;
    provider = lab.origin("models.test", HTTP_1);
    ModelMocks.anthropic(provider, "shell", "{}", ModelMocks.OUTPUT);
    ModelMocks.openAi(provider);
    ModelMocks.gemini(provider);
    provider.on(
        "/v1/messages/unfinished",
        (request, reply) -> {
          reply.rest();
          reply.respond(200, "Content-Type: text/event-stream").write("data: {\"delta\":\"so far");
        });
  }

  @Override
  public String rules() {
    return """
        - {%1$s, paths: [/v1/messages/**], llm: {api: anthropic, models: [small]}}
        - {%1$s, paths: [/v1/responses], llm: {api: openai, models: [small]}}
        - {%1$s, paths: [/v1beta/**], llm: {api: gemini, models: [small]}}
        """
        .formatted(provider.rule());
  }

  @Override
  public void drive(Postern postern, Load load) {
    Sandbox sandbox = postern.sandbox();
    Tunnel tunnel = sandbox.tunnel(provider, HTTP_2);
    load.repeat("models", 400, () -> overHttp(tunnel));
    load.repeat("models, WebSocket", 700, () -> overWebSocket(sandbox));
  }

  @Override
  public void checkRecords(List<JsonNode> records) {
    Map<String, Long> counts =
        records.stream()
            .filter(record -> record.has("tokens_in"))
            .collect(Collectors.groupingBy(ModelCalls::tokens, Collectors.counting()));
    assertThat(counts)
        .as("calls by their tokens")
        .isEqualTo(
            Map.of(
                ModelMocks.TOKENS_IN + "+" + ModelMocks.TOKENS_OUT,
                (long) answered.get(),
                "estimated",
                (long) abandoned.get()));
  }

  private static String tokens(JsonNode record) {
    return record.path("tokens_estimated").asBoolean()
        ? "estimated"
        : record.path("tokens_in") + "+" + record.path("tokens_out");
  }

  private void overHttp(Tunnel tunnel) {
    String message =
        json("{'model':'%s','stream':true,'messages':[{'role':'user','content':'%s'}]}");
    answered.incrementAndGet();
    assertThat(post(tunnel, "/v1/messages", message.formatted("small", PROMPT)).reply().body())
        .contains(ModelMocks.DONE, "message_stop");
    answered.incrementAndGet();
    assertThat(
            post(tunnel, "/v1beta/models/small:generateContent", json("{'contents':[]}"))
                .reply()
                .body())
        .contains("usageMetadata");
    assertThat(
            post(tunnel, "/v1/messages", message.formatted("large" + sent.get(), ""))
                .reply()
                .outcome())
        .isEqualTo("403 operation_not_allowed");

    abandoned.incrementAndGet();
    Exchange left = post(tunnel, "/v1/messages/unfinished", message.formatted("small", PROMPT));
    assertThat(left.head().status()).isEqualTo(200);
    left.readThrough("so far");
    left.abort();
  }

  private void overWebSocket(Sandbox sandbox) {
    sent.incrementAndGet();
    answered.incrementAndGet();
    try (Wire wire = sandbox.tlsWire(provider)) {
      wire.send(
          sandbox.head(
              "GET",
              "/v1/responses",
              provider,
              "Connection: Upgrade",
              "Upgrade: websocket",
              "Sec-WebSocket-Version: 13",
              "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=="));
      assertThat(wire.head().status()).isEqualTo(101);
      String call = json("{'type':'response.create','model':'small'}");
      wire.sendExactly("\u0081" + (char) (0x80 | call.length()) + "\0\0\0\0" + call);
      for (String event : List.of("created", "output_item.done", "completed")) {
        assertThat(message(wire)).contains("response." + event);
      }
    }
  }

  private static String message(Wire wire) {
    int length = wire.read(2).charAt(1);
    return wire.read(length < 126 ? length : wire.read(1).charAt(0) << 8 | wire.read(1).charAt(0));
  }

  private Exchange post(Tunnel tunnel, String path, String body) {
    sent.incrementAndGet();
    return tunnel.begin("POST", path, "Content-Type: application/json").write(body).end();
  }
}
