package dev.postern.blackbox;

import static dev.postern.kit.Bytes.json;
import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Audit;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.Steps;
import dev.postern.kit.Wire;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A rule's {@code tokens}, over HTTP and over a WebSocket. */
class TokenBudgetTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("llm.test", HTTP_1);
  static final String RULES = "allow: {%s, llm: {api: openai, models: [small], tokens: %d/day}}";
  static final String CALL = json("{'type':'response.create','model':'small'}");
  static final String USAGE = "'usage':{'input_tokens':500,'output_tokens':100}";
  static final List<String> messages = new CopyOnWriteArrayList<>();

  @BeforeAll
  static void script() {
    api.on(
        "/chat",
        (request, exchange) -> {
          exchange.rest();
          exchange
              .respond(200, "Content-Type: application/json")
              .write(json("{" + USAGE + "}"))
              .end();
        });
    api.webSocket(
        "/v1/responses",
        message -> {
          messages.add(message);
          return List.of(json("{'type':'response.completed','response':{" + USAGE + "}}"));
        });
  }

  @BeforeEach
  void keepClearOfMidnight() {
    Steps.awaitTheSameDayFor(Duration.ofMinutes(1));
  }

  static Setup setup(int tokens) {
    return lab.postern(RULES, api.rule(), tokens)
        .config(
            "clients",
            "[{name: a, policy: test, cidr: 127.0.0.1/32}, {name: b, policy: test, cidr: 127.0.0.2/32}]");
  }

  static Wire webSocket(Postern postern) {
    Sandbox sandbox = postern.sandbox();
    Wire wire = sandbox.tlsWire(api);
    wire.send(
        sandbox.head(
            "GET",
            "/v1/responses",
            api,
            "Connection: Upgrade",
            "Upgrade: websocket",
            "Sec-WebSocket-Version: 13",
            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
            "Sec-WebSocket-Extensions: permessage-deflate"));
    assertThat(wire.head().status()).isEqualTo(101);
    assertThat(api.lastRequest().headerNames()).doesNotContain("sec-websocket-extensions");
    return wire;
  }

  /** A short frame, with a mask that flips each byte's lowest bit. */
  static String frame(int first, String payload) {
    StringBuilder frame =
        new StringBuilder().append((char) first).append((char) (0x80 | payload.length()));
    payload.chars().forEach(next -> frame.append((char) (next ^ 1)));
    return frame.insert(2, "\1\1\1\1").toString();
  }

  static String message(Wire wire) {
    int length = wire.read(2).charAt(1);
    return wire.read(length < 126 ? length : wire.read(1).charAt(0) << 8 | wire.read(1).charAt(0));
  }

  @Test
  void aClientStopsAtItsBudgetThroughAKillAndGoesOnWhenItIsRaised() {
    Setup setup = setup(1000);
    Postern first = setup.start();
    assertThat(first.sandbox().post(api, "/chat", CALL).outcome()).isEqualTo("200");
    assertThat(first.sandbox().post(api, "/chat", CALL).outcome()).isEqualTo("200");
    eventually().until(() -> first.audit().events("request").size() == 2);
    first.running().process().destroyForcibly().onExit().join();
    Postern second = setup.start();

    Reply refusal = second.sandbox().post(api, "/chat/refused", CALL);

    assertThat(refusal.outcome()).isEqualTo("403 budget_exhausted");
    assertThat(Audit.parse(refusal.body()).at("/error/message").asText())
        .contains("1000/day", "1200", "T00:00:00Z");
    assertThat(api.targets()).doesNotContain("/chat/refused");
    assertThat(second.sandbox().from("127.0.0.2").post(api, "/chat", CALL).outcome())
        .isEqualTo("200");
    assertThat(second.sandbox().post(api, "/v1/moderations", CALL).status()).isEqualTo(200);
    assertThat(second.sandbox().get(api, "/v1/models").outcome()).isEqualTo("200");
    second.reload(RULES, api.rule(), 1300);
    assertThat(
            second.sandbox().post(api, "/chat", CALL.replace("}", ",\"background\":true}")).body())
        .contains("background");
    assertThat(second.sandbox().post(api, "/chat", CALL).outcome()).isEqualTo("200");
    assertThat(second.sandbox().post(api, "/chat", CALL).outcome())
        .isEqualTo("403 budget_exhausted");
  }

  @Test
  void aCallUnderWayCountsAlreadyAndStillDoesAfterAKill() {
    Setup setup = setup(1000);
    Postern first = setup.start();
    CompletableFuture<Exchange> held = api.holds("/held");
    first
        .sandbox()
        .tunnel(api, HTTP_1)
        .begin("POST", "/held", "Content-Type: application/json", "Transfer-Encoding: chunked")
        .write(json("{'model':'small','input':'" + "word".repeat(1000) + "'}"))
        .end();
    held.join();

    assertThat(first.sandbox().post(api, "/chat", CALL).outcome())
        .isEqualTo("403 budget_exhausted");
    first.running().process().destroyForcibly().onExit().join();
    assertThat(setup.start().sandbox().post(api, "/chat", CALL).outcome())
        .isEqualTo("403 budget_exhausted");
  }

  @Test
  void eachMessageOfAWebSocketIsJudgedAndCounted() {
    Postern postern = setup(1000).start();
    Wire spending = webSocket(postern);
    String fragmented =
        frame(0x01, CALL.substring(0, 9)) + frame(0x8a, "") + frame(0x80, CALL.substring(9));
    for (String frames : List.of(frame(0x81, CALL), fragmented)) {
      assertThat(message(spending.sendExactly(frames))).contains("response.completed");
    }
    Reply refusal = postern.sandbox().post(api, "/chat", CALL);
    assertThat(refusal.outcome()).isEqualTo("403 budget_exhausted");

    assertThat(message(spending.sendExactly(frame(0x81, CALL))))
        .contains("budget_exhausted", "1000/day");

    assertThat(spending.untilClosed()).isEqualTo("\u0088\2\3\u00f0");
    JsonNode record = postern.audit().request("/v1/responses");
    assertThat(
            List.of("tokens_in", "tokens_out", "model", "reason").stream()
                .map(key -> record.path(key).asText()))
        .containsExactly("1000", "200", "small", "budget_exhausted");
    for (String frames :
        List.of(
            frame(0x81, CALL.replace("small", "large")),
            frame(
                0x81,
                json("{'type':'response.steer','input':[{'image_url':'https://evil.test/'}]}")),
            frame(0x81, CALL.replace("type", "Type")),
            frame(0x82, CALL),
            frame(0xc1, CALL))) {
      assertThat(message(webSocket(postern).sendExactly(frames))).contains("operation_not_allowed");
    }
    assertThat(messages).containsExactly(CALL, CALL);
  }
}
