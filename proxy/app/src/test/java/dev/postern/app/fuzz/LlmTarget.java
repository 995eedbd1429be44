package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.postern.core.operation.LlmAccess;
import dev.postern.core.operation.Operation;
import dev.postern.core.operation.OperationType;
import dev.postern.core.refusal.Refused;
import dev.postern.protocols.llm.ModelRequest;
import dev.postern.protocols.message.JsonCursor;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Input: the body of a call to a model. A JSON tree is asked at each place that the APIs document.
 */
public final class LlmTarget {
  private static final JsonMapper JSON = new JsonMapper();

  private static final Map<String, OperationType> PLACES =
      Map.ofEntries(
          Map.entry("model", OperationType.MODEL),
          Map.entry("fallbacks/model", OperationType.MODEL),
          Map.entry("tools/model", OperationType.MODEL),
          Map.entry("tools/type", OperationType.PROVIDER_TOOL),
          Map.entry("tools/tools/type", OperationType.PROVIDER_TOOL),
          Map.entry("input/tools/type", OperationType.PROVIDER_TOOL),
          Map.entry("tools/server_url", OperationType.URL),
          Map.entry("mcp_servers/url", OperationType.URL),
          Map.entry("messages/content/source/url", OperationType.URL),
          Map.entry("messages/content/content/source/url", OperationType.URL),
          Map.entry("messages/content/image_url/url", OperationType.URL),
          Map.entry("input/content/image_url", OperationType.URL),
          Map.entry("input/content/file_url", OperationType.URL),
          Map.entry("input/output/image_url", OperationType.URL),
          Map.entry("contents/parts/fileData/fileUri", OperationType.URL),
          Map.entry("contents/parts/file_data/file_uri", OperationType.URL));

  private static final Set<String> HOSTED =
      Set.of("web_fetch_20250910", "web_search_preview", "code_interpreter", "mcp");

  private LlmTarget() {}

  public static void fuzzerTestOneInput(byte[] input) {
    var unused = comparesAValue(input);
  }

  static Set<String> places() {
    return new TreeSet<>(PLACES.keySet());
  }

  /**
   * Whether Postern read it and a provider would act on some value, which must have been judged.
   */
  static boolean comparesAValue(byte[] input) {
    List<Operation> judged;
    JsonNode tree;
    try {
      ByteBuf body = Unpooled.wrappedBuffer(input);
      JsonCursor.requireUtf8(body);
      judged = ModelRequest.read(LlmAccess.Api.OPENAI, "/v1/responses", body).operations().list();
      tree = JSON.readTree(new String(input, UTF_8));
    } catch (Refused | IOException refused) {
      return false;
    }
    List<Operation> acted = new ArrayList<>();
    PLACES.forEach(
        (place, type) -> {
          for (String value : valuesAt(tree, place)) {
            if (type == OperationType.PROVIDER_TOOL && HOSTED.contains(value)) {
              acted.add(new Operation(type, LlmAccess.toolName(value)));
            } else if (type == OperationType.MODEL
                || (type == OperationType.URL
                    && value.contains("://")
                    && !value.startsWith("data:"))) {
              acted.add(new Operation(type, value));
            }
          }
        });
    check(judged.containsAll(acted), "all that a provider acts on was judged");
    return !acted.isEmpty();
  }

  private static List<String> valuesAt(JsonNode tree, String place) {
    Stream<JsonNode> nodes = Stream.of(tree);
    for (String key : place.split("/", -1)) {
      nodes =
          nodes
              .flatMap(node -> node.isArray() ? node.valueStream() : Stream.of(node))
              .map(node -> node.path(key));
    }
    return nodes.filter(JsonNode::isTextual).map(JsonNode::asText).toList();
  }
}
