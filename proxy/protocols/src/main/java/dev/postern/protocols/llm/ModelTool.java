package dev.postern.protocols.llm;

import dev.postern.core.operation.LlmAccess;
import dev.postern.core.operation.LlmAccess.Api;
import dev.postern.core.refusal.Refused;
import dev.postern.protocols.message.Bodies;
import dev.postern.protocols.message.JsonCursor;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;

/** Reads one tool's definition. A tool that is not known to be harmless is the provider's own. */
final class ModelTool {
  /** The client runs these, or they reach nothing but the request and the provider's models. */
  private static final Set<String> HARMLESS =
      Set.of(
          "custom",
          "function",
          "function_declarations",
          "namespace",
          "bash",
          "text_editor",
          "apply_patch",
          "local_shell",
          "computer",
          "computer_use",
          "computer_toolset",
          "browser_toolset",
          "memory",
          "wait",
          "clock",
          "tool_search",
          "tool_search_tool_bm25",
          "tool_search_tool_regex",
          "advisor",
          "image_generation");

  private static final int MAX_NAME_CHARS = 100;

  private final ModelRequest request;
  private final Api api;
  private final JsonCursor json;
  private final Set<String> types = new LinkedHashSet<>();
  private final Set<String> keys = new LinkedHashSet<>();
  private boolean named;
  private boolean offline;
  private boolean hosted;

  ModelTool(ModelRequest request, Api api, JsonCursor json) {
    this.request = request;
    this.api = api;
    this.json = json;
  }

  void read() throws Refused {
    if (!json.isObject()) {
      throw Bodies.unreadable("a tool in it is not an object");
    }
    json.eachField(this::field);
    // Gemini's tools are keys, and gateways to it take them so in any API.
    if (api == Api.GEMINI || (types.isEmpty() && !named)) {
      types.addAll(keys);
    }
    types.removeAll(HARMLESS);
    for (String type : types) {
      String name = LlmAccess.toolName(type.substring(0, Math.min(type.length(), MAX_NAME_CHARS)));
      // Offline, this search reads only the provider's own index. Its preview ignores the switch.
      boolean cachedSearch = offline && api == Api.OPENAI && type.equals("web_search");
      if (name.equals("shell") ? hosted : !HARMLESS.contains(name) && !cachedSearch) {
        request.tool(name);
      }
    }
  }

  private void field(JsonCursor.Key key) throws Refused {
    if (json.isNull()) {
      return;
    }
    switch (key.folded()) {
      case "type" -> types.add(json.string("type"));
      case "name" -> named = true;
      case "externalwebaccess" -> {
        if (!key.name().equals("external_web_access")) {
          throw Bodies.misspeltKey();
        }
        offline = json.isFalse();
      }
      case "environment" -> hosted |= !isLocal();
      // A change of the tools within a conversation.
      case "add", "replace" -> request.tools(json);
      case "remove", "reference" -> {}
      case "definition" -> request.field(json, key);
      default -> {
        keys.add(key.name());
        request.field(json, key);
      }
    }
  }

  private boolean isLocal() throws Refused {
    AtomicBoolean local = new AtomicBoolean();
    json.fields(List.of("type"), type -> local.set("local".equals(json.scalar())));
    return local.get();
  }
}
