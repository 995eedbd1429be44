package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.postern.core.operation.Globs;
import dev.postern.core.operation.McpAccess;
import dev.postern.core.operation.OperationType;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.ResponseHead;
import dev.postern.protocols.mcp.ListFilter;
import dev.postern.protocols.mcp.McpRequest;
import dev.postern.protocols.message.JsonCursor;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapper;
import io.modelcontextprotocol.spec.McpSchema;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Input: the body of an MCP request. It is also tried as a response, plain and as an event. */
public final class McpTarget {
  private static final JsonMapper JSON = new JsonMapper();

  /** The official Java SDK as it is, and matching keys in any case, as Go's servers do. */
  private static final List<McpJsonMapper> SERVERS =
      List.of(
          new JacksonMcpJsonMapper(JSON),
          new JacksonMcpJsonMapper(
              JsonMapper.builder()
                  .enable(MapperFeature.ACCEPT_CASE_INSENSITIVE_PROPERTIES)
                  .build()));

  private static final McpAccess ONLY_A =
      new McpAccess(
          List.of(new McpAccess.Tool(new Globs(List.of("a")), Map.of(), false)),
          new Globs(List.of()),
          new Globs(List.of()),
          new Globs(List.of()));

  private McpTarget() {}

  public static void fuzzerTestOneInput(byte[] input) throws Refused {
    var unused = comparesACall(input);
    for (String type : List.of("application/json", "text/event-stream")) {
      String text = new String(input, ISO_8859_1);
      String body =
          type.contains("json") ? text : "id: 1\r\ndata:" + text.replace("\n", "\ndata:") + "\n\n";
      String whole = filtered(type, body, body.length());
      same(filtered(type, body, 1), whole, "any split is filtered alike");
      same(whole.length(), body.length(), "the length stays");
    }
  }

  /** Whether Postern and a server both found a tool's call, which must then be the same one. */
  static boolean comparesACall(byte[] input) {
    McpRequest request = new McpRequest(Set.of("repo"));
    try {
      JsonCursor.requireUtf8(Unpooled.wrappedBuffer(input));
      request.read(Unpooled.wrappedBuffer(input), EmptyHttpHeaders.INSTANCE);
    } catch (Refused refused) {
      return false;
    }
    boolean compared = false;
    for (McpJsonMapper server : SERVERS) {
      for (McpSchema.CallToolRequest call : calls(server, new String(input, UTF_8))) {
        compared = true;
        Object repo = call.arguments() == null ? null : call.arguments().get("repo");
        check(
            request.operations().list().stream()
                .anyMatch(
                    judged ->
                        judged.type() == OperationType.TOOL
                            && judged.name().equals(call.name())
                            && (!(repo instanceof String)
                                || List.of(List.of(), List.of(repo))
                                    .contains(judged.arguments().get("repo")))),
            "the call that a server runs was judged, with its argument");
      }
    }
    return compared;
  }

  static String filtered(String type, String body, int step) throws Refused {
    HttpHeaders headers = new DefaultHttpHeaders().add("Content-Type", type);
    ListFilter filter =
        new ListFilter(
            new ResponseHead(HttpResponseStatus.OK, headers, ResponseHead.Framing.MARKED),
            () -> ONLY_A);
    StringBuilder out = new StringBuilder();
    for (int at = 0; at < body.length(); at += step) {
      String piece = body.substring(at, Math.min(at + step, body.length()));
      out.append(text(filter.pass(Unpooled.copiedBuffer(piece, ISO_8859_1))));
    }
    return out + text(filter.end());
  }

  private static String text(ByteBuf bytes) {
    String text = bytes.toString(ISO_8859_1);
    bytes.release();
    return text;
  }

  private static List<McpSchema.CallToolRequest> calls(McpJsonMapper server, String body) {
    List<McpSchema.CallToolRequest> calls = new ArrayList<>();
    try {
      JsonNode all = JSON.readTree(body);
      for (JsonNode one : all.isArray() ? all : List.of(all)) {
        McpSchema.JSONRPCRequest request = server.convertValue(one, McpSchema.JSONRPCRequest.class);
        if (request.method().equals("tools/call")) {
          calls.add(server.convertValue(request.params(), McpSchema.CallToolRequest.class));
        }
      }
    } catch (IOException | IllegalArgumentException refusedByTheServer) {
      // It has run the calls before this one.
    }
    return calls;
  }
}
