package dev.postern.protocols.llm;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Splitter;
import dev.postern.core.net.RequestPath;
import dev.postern.core.operation.LlmAccess;
import dev.postern.core.operation.LlmAccess.Api;
import dev.postern.core.operation.TokenBudget;
import dev.postern.core.policy.Decision;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.BodyFilter;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.http.ResponseHead;
import dev.postern.engine.inspect.InspectedRequest;
import dev.postern.engine.inspect.Inspection;
import dev.postern.engine.inspect.ResponseFilter;
import dev.postern.protocols.message.Bodies;
import dev.postern.protocols.message.Operations;
import dev.postern.protocols.message.WebSocketReader;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One request to a model provider: a call, or a WebSocket that carries many. */
final class LlmInspection implements Inspection {
  /** Calls that run no model, and that a client makes even when its budget is spent. */
  private static final Pattern FREE =
      Pattern.compile(
          "(/messages/count_tokens|:countTokens|/responses/input_tokens|/moderations)$");

  private static final Pattern GEMINI_PARAMETER =
      Pattern.compile("|key=[\\w%.~-]*|(\\$|%24)?alt=(sse|json)((;|%3B)enum-encoding(=|%3D)int)?");

  private static final int POLICY_VIOLATION = 1008;

  private final InspectedRequest request;
  private final Api api;
  private final Budgets budgets;
  private final Meter meter = new Meter();
  private Operations asked = new Operations();
  private @Nullable MeteredResponse response;
  private boolean metered;

  LlmInspection(InspectedRequest request, Api api, Budgets budgets) {
    this.request = request;
    this.api = api;
    this.budgets = budgets;
    request.onClose(this::settle);
  }

  @Override
  public int maxBytes() {
    return Bodies.MAX_BYTES + 1;
  }

  @Override
  public boolean look(ByteBuf body, boolean ended) throws Refused {
    RequestHead head = request.head();
    if (head.websocket() && head.bodyless() && api == Api.OPENAI && path().endsWith("/responses")) {
      metered = true;
      return true;
    }
    if (!Bodies.isWhole(head, body, ended)) {
      return false;
    }
    if (body.isReadable()) {
      Bodies.requireJson(head);
      read(body);
    } else if (ModelRequest.namesModel(head.target().split("\\?", 2)[0])) {
      read(Unpooled.copiedBuffer("{}", UTF_8));
    }
    return true;
  }

  private void read(ByteBuf body) throws Refused {
    String path = path();
    if (api == Api.GEMINI) {
      requirePlainAnswer(request.head());
    }
    ModelRequest call = authorized(ModelRequest.read(api, path, body));
    if (!FREE.matcher(path).find()) {
      begin(call);
    }
  }

  /** Google lets a caller choose the answer's format and fields, and so hide the figures. */
  private static void requirePlainAnswer(RequestHead head) throws Refused {
    String query = head.target().replaceFirst("^[^?]*\\??", "");
    if (!Splitter.on('&').splitToStream(query).allMatch(GEMINI_PARAMETER.asMatchPredicate())
        || head.headers().contains("X-Goog-FieldMask")) {
      throw Bodies.unreadable("it has a field mask, or a parameter other than key and alt=sse");
    }
  }

  @Override
  public BodyFilter webSocketFilter() {
    return new InspectedFrames(
        message -> {
          ModelRequest call = authorized(ModelRequest.read(api, null, message));
          if (call.startsResponse()) {
            begin(call);
          } else {
            meter.sentOther();
          }
        });
  }

  @Override
  public @Nullable ResponseFilter responseFilter() {
    return metered ? this::meterResponse : null;
  }

  @Override
  public Answer refusal(Refused why, String text) {
    return Bodies.answer(why.status(), error(why, text));
  }

  /** Codex shows an error event, and with any status but 400 tries the same call ten times more. */
  @Override
  public byte @Nullable [] refusalInResponse(Refused why, String text) {
    if (response == null || !response.isBetweenFrames() || why.reason().isError()) {
      return null;
    }
    int status = why.reason().fault() == Reason.Fault.PACE ? why.status() : 400;
    byte[] event =
        error(why, text).put("type", "error").put("status", status).toString().getBytes(UTF_8);
    return ByteBufUtil.getBytes(
        WebSocketReader.header(WebSocketReader.TEXT, event.length, false)
            .writeBytes(event)
            .writeBytes(WebSocketReader.header(WebSocketReader.CLOSE, Short.BYTES, false))
            .writeShort(POLICY_VIOLATION));
  }

  /** The path says which model is called, and whether the call is free. */
  private String path() throws Refused {
    RequestPath path = RequestPath.parse(request.head().target());
    if (!path.isPlain() || path.hasDotSegments()) {
      throw Bodies.unreadable("its path has an escape, a semicolon or a dot segment");
    }
    return path.raw();
  }

  private ModelRequest authorized(ModelRequest call) throws Refused {
    Operations earlier = asked;
    asked = call.operations();
    asked.authorize(request, earlier);
    return call;
  }

  private void begin(ModelRequest call) throws Refused {
    Decision decision = request.decision();
    TokenBudget budget = decision.bounds().body() instanceof LlmAccess llm ? llm.budget() : null;
    if (budget != null && call.runsInBackground()) {
      throw Bodies.unreadable("the tokens of a background call cannot be counted");
    }
    String rule = String.valueOf(decision.ruleName());
    meter.begin(
        call,
        budget == null
            ? null
            : budgets.counter(request.client().id(), decision.policy().name(), rule, budget));
    metered = true;
  }

  private @Nullable BodyFilter meterResponse(ResponseHead head) {
    if (head.code() >= 300) {
      meter.refund();
      return null;
    }
    response = new MeteredResponse(head, meter);
    return response;
  }

  private void settle() {
    if (response != null) {
      response.close();
    }
    if (!request.hasGoneOut()) {
      meter.refund();
    } else if (metered) {
      request.record().tokens(meter.tokens());
    }
  }

  private ObjectNode error(Refused why, String text) {
    boolean denied = why.status() == 403;
    ObjectNode answer = JsonNodeFactory.instance.objectNode();
    ObjectNode error = answer.putObject("error").put("message", Bodies.oneLine(text));
    if (api == Api.GEMINI) {
      error.put("code", why.status()).put("status", denied ? "PERMISSION_DENIED" : "UNAVAILABLE");
      return answer;
    }
    error.put("type", denied ? "permission_error" : "api_error").put("code", why.reason().code());
    return api == Api.ANTHROPIC ? answer.put("type", "error") : answer;
  }
}
