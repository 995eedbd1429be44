package dev.postern.core.operation;

import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a sandbox may ask of a model provider.
 *
 * @param models null for any
 */
public record LlmAccess(
    Api api, @Nullable Globs models, @Nullable TokenBudget budget, Globs providerTools)
    implements BodyRule {

  public enum Api {
    ANTHROPIC("api.anthropic.com"),
    OPENAI("api.openai.com"),
    GEMINI("generativelanguage.googleapis.com");

    private final String host;

    Api(String host) {
      this.host = host;
    }

    public static @Nullable Api at(String host) {
      for (Api api : values()) {
        if (api.host.equals(host)) {
          return api;
        }
      }
      return null;
    }

    public String code() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  private static final Pattern WORD_START = Pattern.compile("(?<=[a-z])(?=[A-Z])");
  private static final Pattern VERSION = Pattern.compile("(_preview)?(_[0-9_]{8,10})?$");

  /** One name for each ability, whichever provider offers it. */
  private static final Map<String, String> SYNONYMS =
      Map.of(
          "google_search", "web_search",
          "google_search_retrieval", "web_search",
          "url_context", "web_fetch",
          "code_interpreter", "code_execution",
          "mcp_toolset", "mcp",
          "mcp_servers", "mcp");

  /** {@code usual} is the API of the rule's host, where that is a provider's own. */
  public static @Nullable LlmAccess read(YamlValue value, @Nullable Api usual) {
    YamlMap map = value.map("api", "models", "tokens", "providerTools");
    String named =
        (usual == null ? map.require("api") : map.get("api"))
            .oneOf("anthropic", "openai", "gemini");
    Api api = named == null ? usual : Api.valueOf(named.toUpperCase(Locale.ROOT));
    Globs models = map.has("models") ? new Globs(map.get("models").someOf(text -> text)) : null;
    TokenBudget budget = map.get("tokens").parse(TokenBudget::parse);
    List<String> tools = map.get("providerTools").listOf(LlmAccess::namedTool);
    return api == null ? null : new LlmAccess(api, models, budget, new Globs(tools));
  }

  /** A provider's name for a tool, without its version and in the policy's words. */
  public static String toolName(String sent) {
    String words = WORD_START.matcher(sent).replaceAll("_").toLowerCase(Locale.ROOT);
    String name = VERSION.matcher(words).replaceFirst("");
    return SYNONYMS.getOrDefault(name, name);
  }

  private static String namedTool(String text) throws Refused {
    if (!text.matches("[\\w*]+")) {
      throw Refused.badRequest("Write a tool's name, such as web_search, web_fetch or mcp.");
    }
    return toolName(text);
  }

  @Override
  public String key() {
    return "llm";
  }

  /** A URL is for the policy's other rules to judge. */
  @Override
  public @Nullable String objection(Operation operation) {
    String name = operation.name();
    return switch (operation.type()) {
      case URL -> null;
      case MODEL -> {
        if (models == null || (!name.isEmpty() && models.matches(name))) {
          yield null;
        }
        String what = name.isEmpty() ? "a call that names no model" : "the " + operation.shown();
        yield "does not allow " + what + " (models: " + models + ")";
      }
      case PROVIDER_TOOL ->
          providerTools.matches(name)
              ? null
              : "does not allow the %s, which runs outside the sandbox (providerTools: %s)"
                  .formatted(operation.shown(), providerTools);
      default -> "does not allow the " + operation.shown();
    };
  }

  @Override
  public boolean readsAs(@Nullable BodyRule other) {
    return other instanceof LlmAccess llm && api == llm.api;
  }

  @Override
  public boolean needsUnrecorded(Operation operation) {
    return operation.type() == OperationType.URL;
  }

  @Override
  public String describe() {
    return "%s; models %s; provider tools %s; tokens %s"
        .formatted(
            api.code(),
            models == null ? "any" : models,
            providerTools,
            budget == null ? "unlimited" : budget.text());
  }

  @Override
  public int size() {
    return providerTools.size() + (models == null ? 0 : models.size());
  }
}
