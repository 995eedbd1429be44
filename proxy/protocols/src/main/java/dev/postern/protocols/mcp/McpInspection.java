package dev.postern.protocols.mcp;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.operation.McpAccess;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.inspect.InspectedRequest;
import dev.postern.engine.inspect.Inspection;
import dev.postern.engine.inspect.ResponseFilter;
import dev.postern.protocols.message.Bodies;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaderNames;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A request under a rule with {@code mcp}. */
public final class McpInspection implements Inspection {
  /** In the range that JSON-RPC leaves to servers, and not one that MCP has given a meaning. */
  private static final int REFUSED = -32003;

  private final InspectedRequest request;
  private McpAccess access;
  private @Nullable McpRequest messages;

  private McpInspection(InspectedRequest request, McpAccess access) {
    this.request = request;
    this.access = access;
  }

  public static @Nullable Inspection open(InspectedRequest request) {
    return request.decision().bounds().body() instanceof McpAccess access
        ? new McpInspection(request, access)
        : null;
  }

  @Override
  public int maxBytes() {
    return Bodies.MAX_BYTES + 1;
  }

  @Override
  public boolean look(ByteBuf body, boolean ended) throws Refused {
    RequestHead head = request.head();
    if (!Bodies.isWhole(head, body, ended)) {
      return false;
    }
    // With no body it opens the server's event stream, or ends a session.
    if (!body.isReadable()) {
      McpRequest.checkHeader(head.headers(), "Mcp-Method", null);
      return true;
    }
    Bodies.requireJson(head);
    McpRequest read = new McpRequest(access().judgedArguments());
    messages = read;
    read.read(body, head.headers());
    read.operations().authorize(request);
    return true;
  }

  @Override
  public @Nullable List<ByteBuf> identifyingParts(ByteBuf body) {
    return messages == null ? null : messages.stableParts(body);
  }

  /** The oldest transport answers on the event stream, and so does one that is resumed. */
  @Override
  public @Nullable ResponseFilter responseFilter() {
    return messages != null && !messages.asksForAList()
        ? null
        : head -> head.code() == 200 ? new ListFilter(head, this::access) : null;
  }

  /**
   * A client takes a JSON-RPC error for the answer to its call only from a 200. A client of the
   * oldest transport reads no body after a 200; it is known by accepting none.
   */
  @Override
  public @Nullable Answer refusal(Refused why, String text) {
    if (messages == null) {
      return null;
    }
    JsonNodeFactory nodes = JsonNodeFactory.instance;
    ArrayNode errors = nodes.arrayNode();
    List<JsonNode> ids = messages.ids();
    for (JsonNode id : ids.isEmpty() ? List.of(nodes.nullNode()) : ids) {
      ObjectNode answer = errors.addObject().put("jsonrpc", "2.0").set("id", id);
      ObjectNode error = answer.putObject("error").put("code", REFUSED);
      error
          .put("message", Bodies.oneLine(text))
          .putObject("data")
          .put("reason", why.reason().code());
    }
    String accept = request.head().headers().get(HttpHeaderNames.ACCEPT, "");
    boolean inBand =
        why.status() == 403
            && !ids.isEmpty()
            && (accept.contains("json") || accept.contains("event-stream"));
    return Bodies.answer(inBand ? 200 : why.status(), messages.isBatch() ? errors : errors.get(0));
  }

  private McpAccess access() {
    if (request.decision().bounds().body() instanceof McpAccess reloaded) {
      access = reloaded;
    }
    return access;
  }
}
