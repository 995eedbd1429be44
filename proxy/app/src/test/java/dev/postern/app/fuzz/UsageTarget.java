package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.audit.Tokens;
import dev.postern.engine.http.ResponseHead;
import dev.postern.protocols.llm.ModelReaders;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import org.jspecify.annotations.Nullable;

/**
 * Input: a model provider's response, tried as JSON, as events and as WebSocket frames. It is also
 * tried as what the model wrote, in a response whose figures are known.
 */
public final class UsageTarget {
  private static final JsonMapper JSON =
      JsonMapper.builder().enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS).build();
  private static final String PLAIN = "application/json";
  private static final String EVENTS = "text/event-stream";
  private static final String FRAMES = "websocket";
  private static final String REPLY =
      "{\"content\":%s,\"usage\":{\"input_tokens\":700,\"output_tokens\":50}}";
  private static final Tokens STATED = new Tokens(700, 50, false);

  private UsageTarget() {}

  public static void fuzzerTestOneInput(byte[] input) throws Refused {
    String text = new String(input, ISO_8859_1);
    Tokens plain = counted(PLAIN, text);
    counted(EVENTS, text);
    counted(FRAMES, text);

    String written = new String(new TextNode(text).toString().getBytes(UTF_8), ISO_8859_1);
    same(counted(PLAIN, REPLY.formatted(written)), STATED, "a model's text changes no figure");
    same(counted(EVENTS, event(REPLY.formatted(written))), STATED, "nor does it in an event");
    if (isJson(text)) {
      same(counted(EVENTS, event(text)), plain, "a message counts alike as an event");
      Tokens tokens = counted(PLAIN, REPLY.formatted(text));
      check(tokens.estimated() || tokens.equals(STATED), "a model's JSON changes no figure");
    }
  }

  /** Null if the response is refused. */
  private static @Nullable Tokens counted(String type, String body) throws Refused {
    Tokens whole = counted(type, body, body.length());
    same(counted(type, body, 1 + body.length() / 40), whole, "any split counts alike");
    check(whole == null || (whole.in() >= 0 && whole.out() >= 0), "no count is negative");
    return whole;
  }

  private static @Nullable Tokens counted(String type, String body, int piece) throws Refused {
    boolean frames = type.equals(FRAMES);
    ModelReaders.Metered metered =
        ModelReaders.meter(
            new ResponseHead(
                HttpResponseStatus.valueOf(frames ? 101 : 200),
                new DefaultHttpHeaders().add(frames ? "Upgrade" : "Content-Type", type),
                ResponseHead.Framing.MARKED));
    String out = Filters.through(metered.filter(), body, piece);
    check(out == null ? frames : out.equals(body), "the response passes as it came");
    return out == null ? null : metered.tokens().get();
  }

  private static String event(String data) {
    return "event: e\ndata:" + data.replaceAll("[\r\n]", "\ndata:") + "\n\n";
  }

  private static boolean isJson(String text) {
    try {
      return !JSON.readTree(text).isMissingNode();
    } catch (JsonProcessingException e) {
      return false;
    }
  }
}
