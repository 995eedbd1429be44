package dev.postern.protocols.llm;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.operation.LlmAccess.Api;
import dev.postern.core.operation.OperationType;
import dev.postern.core.refusal.Refused;
import dev.postern.protocols.message.Bodies;
import dev.postern.protocols.message.JsonCursor;
import dev.postern.protocols.message.Operations;
import io.netty.buffer.ByteBuf;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads a call to a model. Providers keep adding places for tools, models and URLs, so it looks for
 * them everywhere, except in the places that hold the user's own JSON or a past result.
 */
public final class ModelRequest {
  private static final long MAX_STATED_TOKENS = 1_000_000;
  private static final int MAX_TOOLS = 10_000;
  static final int BYTES_PER_TOKEN = 4;
  private static final int MEDIA_BYTES_PER_TOKEN = 100;

  /** All keys here are folded. */
  private static final Set<String> FREE_FORM =
      Set.of("metadata", "clientmetadata", "partmetadata", "labels", "logitbias", "headers");

  /** Below the top level. The second line is what a provider's own tool found earlier. */
  private static final Set<String> OPAQUE =
      Set.of(
          "input",
          "inputexamples",
          "args",
          "arguments",
          "parameters",
          "response",
          "functiondeclarations",
          "citations",
          "annotations",
          "action",
          "results",
          "outputs");

  private static final Set<String> SWITCHES = Set.of("type", "stream", "generate");

  private static final Set<String> OUTPUT_LIMITS =
      Set.of("maxtokens", "maxoutputtokens", "maxcompletiontokens");

  /** Gemini, and the other providers on Google's cloud, name the model in the path. */
  private static final Pattern MODEL_IN_PATH = Pattern.compile("/([^/]+):([A-Za-z]+)/*$");

  private final Api api;
  private final boolean overWebSocket;
  private final Operations operations = new Operations();
  private String type = "";
  private boolean namesModel;
  private boolean streams;
  private boolean background;
  private boolean generates = true;
  private int tools;
  private long bytes;
  private long mediaBytes;
  private long statedOutput;

  private ModelRequest(Api api, boolean overWebSocket) {
    this.api = api;
    this.overWebSocket = overWebSocket;
  }

  /** {@code path} is null for a WebSocket's message. */
  public static ModelRequest read(Api api, @Nullable String path, ByteBuf body) throws Refused {
    ModelRequest request = new ModelRequest(api, path == null);
    request.bytes = body.readableBytes();
    request.streams = path == null;
    Matcher inPath = MODEL_IN_PATH.matcher(requireNonNullElse(path, ""));
    if (inPath.find()) {
      request.model(inPath.group(1));
      request.namesModel = true;
      request.streams = inPath.group(2).startsWith("stream");
    }
    JsonCursor.read(
        body,
        json -> {
          if (!json.isObject()) {
            throw Bodies.unreadable("it is not a JSON object");
          }
          json.eachField(key -> request.topField(json, key));
        });
    if (!request.namesModel && (path != null || request.type.equals("response.create"))) {
      request.operations.add(OperationType.MODEL, "");
    }
    return request;
  }

  static boolean namesModel(String path) {
    return MODEL_IN_PATH.matcher(path).find();
  }

  public Operations operations() {
    return operations;
  }

  /** For a WebSocket's message: whether a response will follow. */
  boolean startsResponse() {
    return type.equals("response.create") || type.equals("response.steer");
  }

  boolean runsInBackground() {
    return background;
  }

  /** What to charge if the provider gives no figure. A warm-up runs no model. */
  long likelyInput() {
    long text = Math.max(1, (bytes - mediaBytes) / BYTES_PER_TOKEN);
    return generates ? text + mediaBytes / MEDIA_BYTES_PER_TOKEN : 0;
  }

  /** What to charge if no output is ever seen. A provider stops a stream when its client leaves. */
  long unseenOutput() {
    return streams && !background ? 0 : statedOutput;
  }

  private void topField(JsonCursor json, JsonCursor.Key key) throws Refused {
    Bodies.refuseOverride(key);
    if (SWITCHES.contains(key.folded()) && !key.name().equals(key.folded())) {
      throw Bodies.misspeltKey();
    }
    switch (key.name()) {
      case "type" -> type = requireNonNullElse(json.scalar(), "");
      case "model" -> namesModel |= json.isString();
      case "stream" -> streams |= json.isTrue();
      case "generate" -> generates = !(json.isFalse() && overWebSocket);
      default -> {}
    }
    switch (key.folded()) {
      case "background" -> background |= !json.isFalse() && !json.isNull();
      case "input", "parameters" -> walk(json, key);
      case "prompt" -> {
        if (json.isObject()) {
          operations.add(
              OperationType.PROVIDER_TOOL, "prompt"); // A stored prompt brings its own tools.
        }
        walk(json, key);
      }
      default -> field(json, key);
    }
  }

  /** Any field but an object's own {@code url}, at any depth. */
  void field(JsonCursor json, JsonCursor.Key key) throws Refused {
    String name = key.folded();
    if (json.isNull()
        || FREE_FORM.contains(name)
        || OPAQUE.contains(name)
        || name.endsWith("schema")) {
      return;
    }
    switch (name) {
      case "model" -> model(json.string("model"));
      case "tools", "definition" -> {
        // A grammar's definition is text.
        if (name.equals("tools") || !json.isString()) {
          tools(json);
        }
      }
      case "variables" -> json.eachField(variable -> walk(json, key));
      case "websearchoptions" -> tool("web_search");
      case "mcpservers" ->
          json.eachItem(
              () -> {
                tool("mcp");
                walk(json, key);
              });
      case "data", "filedata" -> {
        if (json.isString()) {
          json.measure(length -> mediaBytes += length);
        }
        walk(json, key);
      }
      default -> {
        if (OUTPUT_LIMITS.contains(name)) {
          statedOutput += json.count(MAX_STATED_TOKENS);
        } else if (name.equals("fallbacks") && json.isString()) {
          model(json.string(name)); // The provider would choose among its models.
        } else if (isAddress(name) && !json.isObject()) {
          json.eachItem(() -> fetch(address(json)));
        } else {
          walk(json, key);
        }
      }
    }
  }

  void tools(JsonCursor json) throws Refused {
    json.eachItem(
        () -> {
          if (++tools > MAX_TOOLS) {
            throw Bodies.unreadable("it has over 10,000 tools");
          }
          new ModelTool(this, api, json).read();
        });
  }

  void tool(String name) throws Refused {
    operations.add(OperationType.PROVIDER_TOOL, name);
  }

  private void walk(JsonCursor json, JsonCursor.Key parent) throws Refused {
    if (json.isArray()) {
      json.eachItem(() -> walk(json, parent));
    } else if (json.isObject() && parent.folded().equals("content")) {
      contentBlock(json);
    } else {
      json.eachField(key -> field(json, key));
    }
  }

  /**
   * A block that holds what a search or a fetch found has that page's URL, which is not fetched.
   */
  private void contentBlock(JsonCursor json) throws Refused {
    @Nullable String[] typeAndUrl = new String[2];
    json.eachField(
        key -> {
          if (key.name().equals("type") && json.isString()) {
            typeAndUrl[0] = json.startsWith("web_") ? json.scalar() : null;
          } else if (key.name().equals("url") && json.isString()) {
            typeAndUrl[1] = address(json);
          } else {
            field(json, key);
          }
        });
    if (!"web_search_result".equals(typeAndUrl[0]) && !"web_fetch_result".equals(typeAndUrl[0])) {
      fetch(typeAndUrl[1]);
    }
  }

  private void model(String sent) throws Refused {
    String name = api == Api.GEMINI && sent.startsWith("models/") ? sent.substring(7) : sent;
    operations.add(OperationType.MODEL, name);
    if (api == Api.OPENAI && name.contains("-search")) {
      tool("web_search"); // These models search with no tool.
    }
  }

  /** Null where the content is in the request itself. */
  private @Nullable String address(JsonCursor json) throws Refused {
    if (json.startsWith("data:")) {
      json.measure(length -> mediaBytes += length);
      return null;
    }
    return json.string("url");
  }

  private void fetch(@Nullable String url) throws Refused {
    if (url != null && !url.isEmpty()) {
      operations.add(OperationType.URL, url);
    }
  }

  private static boolean isAddress(String key) {
    return key.endsWith("url") || key.endsWith("uri") || key.endsWith("urls");
  }
}
