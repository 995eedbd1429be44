package dev.postern.kit;

import static dev.postern.kit.Bytes.json;

import com.fasterxml.jackson.databind.node.TextNode;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** Models that call one tool, and say {@link #DONE} once they have been sent its output. */
public final class ModelMocks {
  /** No request holds its output until it has run. */
  public static final String TOOL_CALL = "env >seen; echo tool-$((6 * 7))";

  public static final String OUTPUT = "tool-42";
  public static final String DONE = "FINISHED";

  /** What each answer says that it took, cached and reasoning tokens included. */
  public static final int TOKENS_IN = 21_000;

  public static final int TOKENS_OUT = 70;

  private ModelMocks() {}

  /** The Messages API. It calls the tool wherever that is on offer. */
  public static void anthropic(Origin origin, String tool, String input, String output) {
    origin.on("/api/claude_code/", (request, exchange) -> exchange.respond(404).end());
    origin.on(
        "/v1/messages",
        (request, exchange) -> {
          String body = exchange.text();
          boolean calls = body.contains("\"name\":\"" + tool + "\"") && !body.contains("call_1");
          String block =
              calls
                  ? "{'type':'tool_use','id':'call_1','name':'" + tool + "','input':{}}"
                  : "{'type':'text','text':''}";
          String delta =
              calls
                  ? json("{'type':'input_json_delta','partial_json':") + quoted(input) + "}"
                  : json("{'type':'text_delta','text':'%s'}").formatted(answer(body, output));
          stream(
              exchange,
              true,
              json(
                  "{'type':'message_start','message':{'id':'msg_1','type':'message','role':'assistant',"
                      + "'model':'m','content':[],'usage':{'input_tokens':1000,'output_tokens':1,"
                      + "'cache_read_input_tokens':15000,'cache_creation_input_tokens':5000}}}"),
              json("{'type':'content_block_start','index':0,'content_block':" + block + "}"),
              json("{'type':'content_block_delta','index':0,'delta':") + delta + "}",
              json("{'type':'content_block_stop','index':0}"),
              json("{'type':'message_delta','delta':{'stop_reason':'%s'},'usage':{'output_tokens':70}}")
                  .formatted(calls ? "tool_use" : "end_turn"),
              json("{'type':'message_stop'}"));
        });
  }

  /** The Responses API, as a WebSocket only. Gives the count of answers that ran the model. */
  public static AtomicInteger openAi(Origin origin) {
    AtomicInteger answers = new AtomicInteger();
    origin.webSocket(
        "/v1/responses",
        message -> {
          String created = json("{'type':'response.created','response':{'id':'resp_1'}}");
          if (message.contains("\"generate\":false")) {
            return List.of(created, created.replace("created", "completed"));
          }
          answers.incrementAndGet();
          String completed =
              json(
                  "{'type':'response.completed','response':{'id':'resp_1','usage':{'input_tokens':21000,"
                      + "'input_tokens_details':{'cached_tokens':15000},'output_tokens':70,'total_tokens':21070}}}");
          String item =
              message.contains("call_1")
                  ? json("{'type':'message','role':'assistant','content':[{'type':'output_text','text':'%s'}]}")
                      .formatted(answer(message, OUTPUT))
                  : json("{'type':'function_call','call_id':'call_1','name':'exec_command','arguments':%s}")
                      .formatted(quoted("{\"cmd\":" + quoted(TOOL_CALL) + "}"));
          return List.of(
              created, json("{'type':'response.output_item.done','item':") + item + "}", completed);
        });
    return answers;
  }

  /** Gemini CLI also asks, with no stream, which model suits the task. */
  public static void gemini(Origin origin) {
    origin.on(
        "/v1beta/models/",
        (request, exchange) -> {
          String body = exchange.text();
          String reply =
              json(
                  "{'candidates':[{'content':{'role':'model','parts':[%s]},'finishReason':'STOP'}],"
                      + "'usageMetadata':{'promptTokenCount':21000,'cachedContentTokenCount':15000,'candidatesTokenCount':20,'thoughtsTokenCount':50}}");
          if (!request.target().contains(":stream")) {
            String choice = json("{'complexity_reasoning':'','complexity_score':1}");
            exchange
                .respond(200, "Content-Type: application/json")
                .write(reply.formatted("{\"text\":" + quoted(choice) + "}"))
                .end();
            return;
          }
          String part =
              body.contains("functionResponse")
                  ? json("{'text':'%s'}").formatted(answer(body, OUTPUT))
                  : json("{'functionCall':{'name':'run_shell_command','args':{'command':%s}}}")
                      .formatted(quoted(TOOL_CALL));
          stream(exchange, false, reply.formatted(part));
        });
  }

  public static String quoted(String text) {
    return new TextNode(text).toString();
  }

  private static String answer(String request, String output) {
    return request.contains(output) ? DONE : "nothing yet";
  }

  private static void stream(Exchange exchange, boolean named, String... events) {
    exchange.respond(200, "Content-Type: text/event-stream");
    for (String event : events) {
      String name = named ? "event: " + Audit.parse(event).path("type").asText() + "\n" : "";
      exchange.write(name + "data: " + event + "\n\n");
    }
    exchange.end();
  }
}
