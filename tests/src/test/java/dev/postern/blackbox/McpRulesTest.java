package dev.postern.blackbox;

import static dev.postern.kit.Bytes.json;
import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Audit;
import dev.postern.kit.Bytes;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rules with {@code mcp}, against a scripted server. */
class McpRulesTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin server = lab.origin("mcp.test", HTTP_2);
  static final String ACCEPT = "Accept: application/json, text/event-stream";
  static final String RULES =
      """
      allow:
        - %s
          paths: [/mcp/**]
          mcp:
            tools: [read_issue, "search_*", {name: add_comment, arguments: {repo: [acme/*]}}]
            resources: ["docs://public/*"]
        - {%s, methods: GET}
      """
          .formatted(server.rule().replace(", ", "\n    "), server.rule());
  static final Postern postern = lab.postern(RULES).start();
  static final Sandbox sandbox = postern.sandbox();
  static final String LIST =
      json(
          "{'jsonrpc':'2.0','id':1,'result':{'tools':[{'name':'delete_repo'},"
              + "{'inputSchema':{'max':1.10,'name':'delete_repo'},'name':'read_issue'},"
              + "{'name':'x'},{'name':'add_comment'},{'name':'y'}],'nextCursor':'c'}}");

  static String call(int id, String tool, String arguments) {
    return json(
        "{'jsonrpc':'2.0','id':%d,'method':'tools/call','params':{'name':'%s','arguments':%s}}"
            .formatted(id, tool, arguments));
  }

  static String ask(String method, String parameters) {
    return json("{'jsonrpc':'2.0','id':1,'method':'%s','params':%s}".formatted(method, parameters));
  }

  static List<String> toolsIn(String answer) {
    return Audit.parse(answer)
        .at("/result/tools")
        .valueStream()
        .map(tool -> tool.path("name").asText())
        .toList();
  }

  static Reply refused(String body, String... headers) {
    Reply reply = sandbox.post(server, "/mcp/refused", body, headers);
    assertThat(reply.header("Postern-Reason")).as(body).isEqualTo("operation_not_allowed");
    assertThat(server.targets()).doesNotContain("/mcp/refused");
    return reply;
  }

  @Test
  void aListedToolGoesUnchangedAndIsRecordedWithoutItsArguments() {
    server.on(
        "/mcp/echo", (request, exchange) -> exchange.respond(200).write(exchange.rest()).end());
    String body = " " + call(1, "add_comment", "{'repo':'acme/app','text':'private w\\u00f6rds'}");

    assertThat(sandbox.post(server, "/mcp/echo", body, ACCEPT).body()).isEqualTo(body);

    JsonNode record = postern.audit().request("/mcp/echo");
    assertThat(record.path("operations")).hasToString("[\"add_comment\"]");
    assertThat(record.toString()).doesNotContain("private", "acme");
  }

  @Test
  void anotherToolGetsAJsonRpcErrorWithItsIdAndNeverFallsThrough() {
    Reply reply = refused(call(7, "delete_repo", "{}"), ACCEPT);

    assertThat(reply.status()).isEqualTo(200);
    assertThat(Audit.parse(reply.body()).path("id").intValue()).isEqualTo(7);
    assertThat(Audit.parse(reply.body()).at("/error/message").asText())
        .contains("egress policy", "tool \"delete_repo\"");
    assertThat(postern.audit().request(reply).path("operations")).hasToString("[\"delete_repo\"]");
    assertThat(refused(call(7, "delete_repo", "{}")).status())
        .as("the oldest transport")
        .isEqualTo(403);
  }

  @Test
  void oneBadEntryRefusesABatchAndEachRequestInItIsAnswered() {
    Reply reply =
        refused(
            "[" + call(1, "read_issue", "{}") + "," + call(2, "delete_repo", "{}") + "]", ACCEPT);

    assertThat(Audit.parse(reply.body()).findValuesAsText("id")).containsExactly("1", "2");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{}",
        "{'repo':'other/app'}",
        "{'repo':'acme/../other/app'}",
        "{'repo':['acme/app','other/app']}",
        "{'repo':[]}",
        "{'repo':{'name':'acme/app'}}",
        "{'repo':'other/app','repo':'acme/app'}",
        "{'repo':'acme/app','Repo':'other/app'}",
        "'repo=acme/app'"
      })
  void anArgumentMustBeThereAndMatch(String arguments) {
    refused(call(1, "add_comment", arguments));
  }

  @Test
  void resourcesPromptsAndUnknownMethodsNeedNaming() {
    refused(ask("resources/read", "{'uri':'file:///etc/passwd'}"));
    refused(ask("resources/subscribe", "{'uri':'docs://public/../private'}"));
    refused(
        ask(
            "subscriptions/listen",
            "{'notifications':{'resourceSubscriptions':['docs://private']}}"));
    refused(ask("prompts/get", "{'name':'any'}"));
    refused(ask("completion/complete", "{'ref':{'type':'ref/prompt','name':'any'}}"));
    refused(ask("admin/reset", "{}"));

    for (String allowed :
        List.of(
            ask("resources/read", "{'uri':'docs://public/a'}"),
            ask("initialize", "{}"),
            json("{'jsonrpc':'2.0','id':3,'result':{}}"),
            json("{'jsonrpc':'2.0','method':'notifications/initialized'}"))) {
      assertThat(sandbox.post(server, "/mcp/ok", allowed).outcome()).as(allowed).isEqualTo("200");
    }
  }

  @Test
  void whatCanBeReadInTwoWaysIsRefused() {
    String good = call(1, "read_issue", "{}");

    refused(good.replace("\"arguments\"", "\"Name\":\"delete_repo\",\"arguments\""));
    refused(good.replace("\"params\"", "\"_method\":\"DELETE\",\"params\""));
    refused(good + call(2, "delete_repo", "{}"));
    refused("\ufeff" + good);
    refused("[]");
    refused(good, "Content-Type: application/json; charset=utf-16");
    refused(good, "Content-Type: application/x-www-form-urlencoded");
    refused(good, "Content-Encoding: gzip");
    refused(good, "Mcp-Method: tools/call", "Mcp-Name: delete_repo");
    refused(good, "Mcp-Method: resources/read");
    assertThat(
            sandbox
                .get(server, "/mcp/refused", "Connection: Upgrade", "Upgrade: websocket")
                .outcome())
        .isEqualTo("403 operation_not_allowed");
    assertThat(
            sandbox
                .post(
                    server,
                    "/mcp/ok",
                    good,
                    "Mcp-Method: tools/call",
                    "Mcp-Name: =?base64?cmVhZF9pc3N1ZQ==?=")
                .outcome())
        .isEqualTo("200");
  }

  @Test
  void aDeclaredLengthOverTheLimitIsRefusedBeforeAnyBody() {
    Exchange upload =
        sandbox
            .tunnel(server, HTTP_1)
            .begin("POST", "/mcp/refused", "Content-Length: 40000000", "Expect: 100-continue");

    assertThat(upload.reply().outcome()).isEqualTo("413 upload_too_large");
  }

  @Test
  void aListInJsonLosesWhatIsNotAllowedEvenIfCompressed() {
    server.on(
        "/mcp/json",
        (request, exchange) -> {
          exchange.rest();
          exchange
              .respond(200, "Content-Type: application/json", "Content-Encoding: gzip")
              .write(Bytes.gzip(LIST))
              .end();
        });

    String answer = sandbox.post(server, "/mcp/json", ask("tools/list", "{}"), ACCEPT).body();

    assertThat(toolsIn(answer)).containsExactly("read_issue", "add_comment");
    assertThat(answer).contains("\"max\":1.10", "\"nextCursor\":\"c\"");
  }

  @Test
  void aListInAnEventStreamIsFilteredEventByEvent() {
    CompletableFuture<Exchange> held = server.holds("/mcp/events");
    Exchange client = sandbox.tunnel(server, HTTP_1).send("GET", "/mcp/events", ACCEPT);
    Exchange origin = held.join().respond(200, "Content-Type: text/event-stream");
    client.head();

    origin.write(": keep-alive\r\n");
    assertThat(client.readThrough("\n")).isEqualTo(": keep-alive\r\n");
    origin.write(
        "id: 4\ndata: " + LIST.replace("{\"name\":\"x\"", "{\ndata: \"name\":\"x\"") + "\n\n");
    String event = client.readThrough("\n\n");
    origin.end();

    assertThat(event).startsWith("id: 4\ndata: {");
    assertThat(toolsIn(event.substring("id: 4".length()).replace("\ndata:", "")))
        .containsExactly("read_issue", "add_comment");
  }

  @Test
  void aReloadThatWithdrawsAToolEndsItsOpenCall() {
    Postern own = lab.postern(RULES).start();
    CompletableFuture<Exchange> held = server.holds("/mcp/slow");
    CompletableFuture<Reply> reply =
        CompletableFuture.supplyAsync(
            () -> own.sandbox().post(server, "/mcp/slow", call(1, "read_issue", "{}")));
    held.join();

    own.reload(RULES.replace("read_issue, ", ""));

    assertThat(reply.join().outcome()).isEqualTo("403 operation_not_allowed");
  }

  @Test
  void aConditionOfOneToolDoesNotBindAnother() {
    for (String arguments : List.of("{'Repo':'x'}", "{'repo':[" + "1,".repeat(500) + "1]}")) {
      assertThat(sandbox.post(server, "/mcp/ok", call(1, "read_issue", arguments)).outcome())
          .isEqualTo("200");
    }
  }
}
