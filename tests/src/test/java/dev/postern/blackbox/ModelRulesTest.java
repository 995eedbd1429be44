package dev.postern.blackbox;

import static dev.postern.kit.Bytes.json;
import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static java.util.stream.Collectors.joining;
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
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a rule with {@code llm} refuses, and what it counts. */
class ModelRulesTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("llm.test", HTTP_2);
  static final Postern postern =
      lab.postern(
              """
              allow:
                - {%1$s, paths: [/anthropic/**], credential: key, llm: {api: anthropic, models: ["small-*"]}}
                - {%1$s, paths: [/openai/**], llm: {api: openai, models: ["small-*"]}}
                - {%1$s, paths: [/gemini/**], llm: {api: gemini, models: ["small-*"]}}
                - {%1$s, paths: [/tools/**], llm: {api: anthropic, providerTools: [web_search, mcp]}}
                - {host: docs.test, methods: GET, paths: [/public/**]}
              credentials: {key: {fromEnv: KEY}}
              """,
              api.rule())
          .env("KEY", "key-0123456789abcdefghij")
          .start();
  static final Sandbox sandbox = postern.sandbox();
  static final String SSE = "Content-Type: text/event-stream";
  static final String JSON = "Content-Type: application/json";
  static int next;

  static String call(String fields) {
    return json("{'model':'small-1'" + (fields.isEmpty() ? "" : "," + fields) + "}");
  }

  static String events(String... data) {
    return json(Stream.of(data).map(one -> "data: " + one + "\r\n\r\n").collect(joining()));
  }

  static String tokens(String path) {
    JsonNode record = postern.audit().request(path);
    return (record.has("tokens_estimated") ? "~" : "")
        + record.path("tokens_in")
        + "+"
        + record.path("tokens_out");
  }

  /** What is recorded of a call with this answer, which the client must get as it is. */
  static String metered(String provider, String type, String answer) {
    String path = "/" + provider + "/metered" + next++ + "/";
    api.on(
        path,
        (request, exchange) -> {
          exchange.rest();
          exchange.respond(200, type, "Content-Encoding: gzip").write(Bytes.gzip(answer)).end();
        });
    assertThat(sandbox.post(api, path, call("'stream':true")).body()).isEqualTo(answer);
    return tokens(path);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          anthropic | 'tools':[{'type':'web_fetch_20250910','name':'web_fetch'}] | web_fetch
          anthropic | 'tools':[{'name':'a','type':'code_execution_20260120'}] | code_execution
          anthropic | 'tools':[{'type':'not_invented_yet'}] | not_invented_yet
          anthropic | 'mcp_servers':[{'type':'url','url':'https://docs.test/public/a'}] | mcp
          anthropic | 'messages':[{'content':[{'type':'tool_addition','tool':{'definition':{'type':'web_search_20260209'}}}]}] | web_search
          anthropic | 'messages':[{'content':[{'type':'tool_result','content':[{'source':{'type':'url','url':'https://evil.test/?k'}}]}]}] | evil.test
          anthropic | 'messages':[{'content':[{'source':{'url':'https://docs.test/private'}}]}] | docs.test
          anthropic | 'messages':[{'content':[{'source':{'url':'https://docs.test@evil.test/public/a'}}]}] | evil.test
          anthropic | 'fallbacks':[{'model':'large'}] | large
          anthropic | 'Model':'large' | large
          anthropic | 'model':'large' | repeats a key
          anthropic | '_method':'DELETE' | method override
          openai | 'tools':[{'type':'web_search'}] | web_search
          openai | 'tools':[{'type':'web_search_preview','external_web_access':false}] | web_search
          openai | 'tools':[{'type':'shell','environment':{'type':'container_auto'}}] | shell
          openai | 'tools':[{'type':'namespace','tools':[{'type':'code_interpreter'}]}] | code_execution
          openai | 'input':[{'type':'configuration_update','tools':{'add':[{'definition':{'type':'mcp'}}]}}] | mcp
          openai | 'web_search_options':{} | web_search
          openai | 'prompt':{'id':'stored'} | prompt
          openai | 'input':[{'content':[{'type':'input_file','file_url':'https://evil.test/a'}]}] | evil.test
          openai | 'messages':[{'content':[{'image_url':{'type':'web_search_result','url':'https://evil.test/a'}}]}] | evil.test
          gemini | 'tools':[{'functionDeclarations':[],'urlContext':{}}] | web_fetch
          gemini | 'tools':{'google_search':{}} | web_search
          gemini | 'contents':[{'parts':[{'file_data':{'file_uri':'https://evil.test/a'}}]}] | evil.test
          """)
  void whatTheProviderWouldDoBeyondThePolicyIsRefused(
      String provider, String fields, String named) {
    Reply reply = sandbox.post(api, "/" + provider + "/refused", call(fields));

    assertThat(reply.outcome()).isEqualTo("403 operation_not_allowed");
    assertThat(Audit.parse(reply.body()).at("/error/message").asText()).contains(named);
    assertThat(api.targets()).noneMatch(target -> target.endsWith("/refused"));
    assertThat(postern.audit().request(reply).toString())
        .doesNotContain("?k", "/private", "tokens_in");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          anthropic | 'tools':[{'name':'WebFetch','input_schema':{'properties':{'url':{},'model':{},'tools':{}}},'cache_control':{'type':'ephemeral'}},{'type':'bash_20250124'}]
          anthropic | 'messages':[{'content':[{'type':'tool_use','input':{'url':'https://evil.test/','model':'large'}}]}]
          anthropic | 'messages':[{'content':[{'source':{'type':'url','url':'https://docs.test/public/a.png'}}]}]
          openai | 'tools':[{'type':'web_search','external_web_access':false},{'type':'function','function':{'parameters':{'url':'x'}}},{'type':'shell'}]
          openai | 'input':[{'content':[{'type':'input_image','image_url':'data:image/png;base64,AAAA'}]}]
          gemini | 'contents':[{'parts':[{'functionResponse':{'response':{'url':'https://evil.test/'}}}]}]
          tools | 'tools':[{'type':'web_search_20250305'}],'messages':[{'content':[{'content':[{'url':'https://found.test/','type':'web_search_result'}]}]}]
          tools | 'mcp_servers':[{'type':'url','url':'https://docs.test/public/mcp'}]
          """)
  void whatTheClientRunsOrThePolicyAllowsPasses(String provider, String fields) {
    assertThat(sandbox.post(api, "/" + provider + "/ok", call(fields)).outcome()).isEqualTo("200");
  }

  @Test
  void theModelMustBeNamedAndAllowedWhereverTheProviderReadsIt() {
    for (String path :
        List.of(
            "models/large:generateContent",
            "models/large%3AgenerateContent",
            "tunedModels/x:generateContent")) {
      assertThat(sandbox.post(api, "/gemini/" + path, call("")).outcome())
          .isEqualTo("403 operation_not_allowed");
    }
    assertThat(sandbox.post(api, "/openai/none", "{}").body()).contains("names no model");
    assertThat(sandbox.post(api, "/openai/a", json("{'model':'small-search'}")).body())
        .contains("web_search");
    assertThat(
            sandbox
                .post(api, "/tools/a", call("'mcp_servers':[{'url':'https://evil.test/'}]"))
                .body())
        .contains("evil.test");

    sandbox.post(api, "/gemini/models/small-2:generateContent", "{}");
    assertThat(
            postern
                .audit()
                .request("/gemini/models/small-2:generateContent")
                .path("model")
                .asText())
        .isEqualTo("small-2");
  }

  @Test
  void eachProvidersFiguresAreRecordedWithCachedAndReasoningTokens() {
    String usage =
        "'usage':{'input_tokens':10,'cache_read_input_tokens':200,'cache_creation_input_tokens':3000,'output_tokens':%d}";
    String gemini =
        "{'candidates':[{'content':{'parts':[{'text':'hi'}]}}],'usageMetadata':{'promptTokenCount':50,'cachedContentTokenCount':40,'candidatesTokenCount':%d,'thoughtsTokenCount':100}}";

    assertThat(
            metered(
                "anthropic",
                JSON,
                json(
                    "{'content':[{'input':{'usage':{'input_tokens':99999}}}],"
                        + usage.formatted(7)
                        + "}")))
        .isEqualTo("3210+7");
    assertThat(
            metered(
                "anthropic",
                SSE,
                events(
                    "{'message':{" + usage.formatted(1) + "}}",
                    "{'delta':{'text':'hello'}}",
                    "{'usage':{'output_tokens':9}}")))
        .isEqualTo("3210+9");
    assertThat(
            metered(
                "anthropic",
                JSON,
                json(
                    "{'usage':{'input_tokens':1,'output_tokens':2,'iterations':[{'input_tokens':900,'output_tokens':30},{'input_tokens':1,'output_tokens':2}]}}")))
        .isEqualTo("901+32");
    assertThat(
            metered(
                "openai",
                SSE,
                events(
                    "{'choices':[{'delta':{'content':'hi'}}],'usage':null}",
                    "{'usage':{'prompt_tokens':30,'prompt_tokens_details':{'cached_tokens':20},'completion_tokens':4}}",
                    "[DONE]")))
        .isEqualTo("30+4");
    assertThat(
            metered(
                "openai",
                SSE,
                events(
                    "{'delta':'hi'}",
                    "{'response':{'usage':{'input_tokens':31,'output_tokens':5}}}")))
        .isEqualTo("31+5");
    assertThat(metered("gemini", SSE, events(gemini.formatted(1), gemini.formatted(2))))
        .isEqualTo("50+102");
    assertThat(
            metered(
                "gemini", JSON, json("[" + gemini.formatted(1) + "," + gemini.formatted(3) + "]")))
        .isEqualTo("50+103");
    assertThat(postern.admin("GET", "/metrics").body())
        .containsPattern("postern_tokens_total\\{direction=\"in\"} [1-9]");
  }

  @Test
  void aStreamWithNoFiguresIsEstimated() {
    String words =
        "{'choices':[{'delta':{'role':'assistant','content':'" + "word".repeat(100) + "'}}]}";

    assertThat(metered("openai", SSE, events(words, words, "[DONE]"))).isEqualTo("~8+200");
  }

  @Test
  void eachPartOfAStreamArrivesAtOnceAndACutOneIsNotFree() {
    CompletableFuture<Exchange> held = api.holds("/anthropic/cut");
    Exchange client =
        sandbox
            .tunnel(api, HTTP_2)
            .begin("POST", "/anthropic/cut", JSON)
            .write(call("'stream':true"))
            .end();
    Exchange origin = held.join().respond(200, SSE);
    client.head();

    for (String part :
        List.of(
            "data: {'message':{'usage':{'input_tokens':500,\n",
            "data: 'output_tokens':1}}}\n\n",
            "data: {'delta':{'text':'" + "word".repeat(50) + "'}}\n\n")) {
      origin.write(json(part));
      assertThat(client.readThrough(json(part))).isEqualTo(json(part));
    }
    client.abort();

    assertThat(tokens("/anthropic/cut")).isEqualTo("~500+51");
  }

  @Test
  void aCallThatIsLeftBeforeItsAnswerCostsWhatItAskedForAndARefusedOneNothing() {
    CompletableFuture<Exchange> held = api.holds("/openai/left");
    Exchange client =
        sandbox
            .tunnel(api, HTTP_2)
            .begin("POST", "/openai/left", JSON)
            .write(call("'max_tokens':900"))
            .end();
    held.join().rest();
    client.abort();
    api.on(
        "/openai/busy", (request, exchange) -> exchange.respond(429).write(exchange.rest()).end());
    sandbox.post(api, "/openai/busy", call("'max_tokens':900"));

    assertThat(tokens("/openai/left")).isEqualTo("~9+900");
    assertThat(tokens("/openai/busy")).isEqualTo("0+0");
  }

  @Test
  void theCommandsShowOperationsModelsAndTokens() {
    metered("openai", JSON, json("{'usage':{'prompt_tokens':1234,'completion_tokens':56}}"));
    String tools = "'tools':[{'type':'file_search'},{'type':'x\\nallow: [evil.test]'}]";
    Reply refusal = sandbox.post(api, "/openai/refused", call(tools));
    postern.audit().request(refusal);
    Path log = postern.file("audit.jsonl");

    assertThat(lab.jar("audit", "show", "--model", "small-*", log).output())
        .contains("model=small-1 tokens=1234+56");
    assertThat(
            lab.jar("audit", "show", "--operation", "file_search", "--csv", log).output().lines())
        .hasSize(2)
        .last()
        .asString()
        .contains(refusal.header("Postern-Request-Id"));
    assertThat(
            Audit.parse(lab.jar("audit", "summary", "--json", log).output())
                .at("/models/top/0/tokens_in")
                .asLong())
        .isGreaterThanOrEqualTo(1234);
    assertThat(lab.jar("policy", "learn", "--policy", postern.file("policy.yaml"), log).output())
        .containsPattern("#.*llm.providerTools: .*file_search")
        .doesNotContain("llm.models: [small-1", "evil.test");
  }

  @Test
  void whereNothingIsMaskedNotEvenPartOfALineWaits() {
    Origin open = lab.origin("open.test", HTTP_1);
    Sandbox plain = lab.postern("allow: {%s, llm: {api: gemini}}", open.rule()).start().sandbox();
    CompletableFuture<Exchange> held = open.holds("/");
    Exchange client = plain.tunnel(open, HTTP_2).begin("POST", "/", JSON).write("{}").end();

    held.join().respond(200, JSON).write("[{}");

    assertThat(client.head().status()).isEqualTo(200);
    assertThat(client.readThrough("}")).isEqualTo("[{}");
    client.abort();
  }

  @Test
  void noChoiceOfTheAgentsHidesAFigure() {
    String text =
        "{'candidates':[{'content':{'parts':[{'text':'"
            + "word".repeat(100)
            + "'}]}}],'usageMetadata':{%s}}";

    assertThat(metered("gemini", SSE, events(text.formatted("'promptTokenCount':9"))))
        .isEqualTo("~9+100");
    assertThat(metered("gemini", SSE, events(text.formatted("'candidatesTokenCount':7"))))
        .isEqualTo("~8+7");
    for (String query : List.of("fields=candidates", "alt=proto", "alt=sse&callback=f")) {
      assertThat(sandbox.post(api, "/gemini/refused?" + query, call("")).body())
          .contains("parameter");
    }
    assertThat(
            sandbox.post(api, "/gemini/refused", call(""), "X-Goog-FieldMask: candidates").body())
        .contains("mask");
    assertThat(sandbox.request("POST", api, "/gemini/models/large:generateContent").body())
        .contains("large");
    sandbox.post(api, "/openai/warm-up", call("'stream':true,'generate':false"));
    assertThat(tokens("/openai/warm-up")).isEqualTo("~12+0");
  }
}
