package dev.postern.core.operation;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toUnmodifiableSet;

import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a sandbox may ask of an MCP server.
 *
 * @param methods JSON-RPC methods beyond those of the protocol's core
 */
public record McpAccess(List<Tool> tools, Globs resources, Globs prompts, Globs methods)
    implements BodyRule {

  /** These keep a session, list what is on offer, or follow a call that was already allowed. */
  private static final Globs HOUSEKEEPING =
      new Globs(
          List.of(
              "initialize",
              "server/discover",
              "ping",
              "notifications/*",
              "subscriptions/listen",
              "logging/setLevel",
              "tools/list",
              "prompts/list",
              "resources/list",
              "resources/templates/list",
              "resources/unsubscribe",
              "completion/complete",
              "tasks/get",
              "tasks/result",
              "tasks/update",
              "tasks/cancel"));

  /** An entry of {@code tools}. Each argument that it names must be there, and match. */
  public record Tool(Globs name, Map<String, Globs> arguments, boolean ask) {
    private boolean accepts(Operation call) {
      return arguments.entrySet().stream()
          .allMatch(
              condition -> {
                List<String> values = call.arguments().getOrDefault(condition.getKey(), List.of());
                return !values.isEmpty() && values.stream().allMatch(condition.getValue()::matches);
              });
    }

    /** Whether a lenient server could take the call for one of this entry's. */
    private boolean mayMean(Operation call) {
      return name.resembles(call.name())
          && arguments.entrySet().stream()
              .allMatch(
                  condition -> {
                    List<String> values =
                        call.arguments().getOrDefault(condition.getKey(), List.of());
                    return values.isEmpty()
                        || values.stream().anyMatch(condition.getValue()::resembles);
                  });
    }

    /**
     * Whether an earlier entry decides one of its names, and so drops its conditions or its ask.
     */
    private boolean isHiddenBy(List<Tool> earlier) {
      return name.patterns().stream()
          .flatMap(pattern -> earlier.stream().filter(tool -> tool.name.matches(pattern)).limit(1))
          .filter(first -> first.arguments.isEmpty() || !first.name.equals(name))
          .anyMatch(first -> !arguments.isEmpty() || (ask && !first.ask));
    }

    private String conditions() {
      return arguments.entrySet().stream()
          .map(condition -> condition.getKey() + ": " + condition.getValue())
          .collect(joining("; "));
    }

    @Override
    public String toString() {
      return name + (arguments.isEmpty() ? "" : " (" + conditions() + ")") + (ask ? " (ask)" : "");
    }
  }

  public static McpAccess read(YamlValue value) {
    YamlMap map = value.map("tools", "resources", "prompts", "methods");
    List<Tool> tools = new ArrayList<>();
    for (YamlValue item : map.require("tools").list()) {
      Tool tool = tool(item);
      if (tool.isHiddenBy(tools)) {
        item.problem(
            "an earlier entry decides this tool, so this one would never hold (move it up)");
      }
      tools.add(tool);
    }
    return new McpAccess(
        List.copyOf(tools),
        Globs.read(map.get("resources")),
        Globs.read(map.get("prompts")),
        Globs.read(map.get("methods")));
  }

  private static Tool tool(YamlValue item) {
    if (!item.isMap()) {
      return new Tool(Globs.read(item), Map.of(), false);
    }
    YamlMap map = item.map("name", "arguments", "ask");
    Map<String, Globs> arguments = new TreeMap<>();
    map.get("arguments")
        .entries()
        .forEach((name, values) -> arguments.put(name, new Globs(values.someOf(text -> text))));
    return new Tool(
        new Globs(map.require("name").someOf(text -> text)),
        arguments,
        Boolean.TRUE.equals(map.get("ask").bool()));
  }

  /** The arguments that some tool has a condition on. */
  public Set<String> judgedArguments() {
    return tools.stream()
        .flatMap(tool -> tool.arguments().keySet().stream())
        .collect(toUnmodifiableSet());
  }

  /** Whether some call of it could pass, so that it belongs in a list. */
  public boolean offers(Operation item) {
    return item.type() == OperationType.TOOL ? entryFor(item) != null : objection(item) == null;
  }

  @Override
  public String key() {
    return "mcp";
  }

  @Override
  public @Nullable String objection(Operation operation) {
    String name = operation.name();
    String refusal = "does not allow the " + operation.shown();
    return switch (operation.type()) {
      case TOOL -> toolObjection(operation, refusal);
      case RESOURCE -> resources.matches(name) ? null : refusal + " (resources: " + resources + ")";
      case PROMPT -> prompts.matches(name) ? null : refusal + " (prompts: " + prompts + ")";
      case METHOD -> HOUSEKEEPING.matches(name) || methods.matches(name) ? null : refusal;
      default -> refusal;
    };
  }

  private @Nullable String toolObjection(Operation call, String refusal) {
    Tool entry = entryFor(call);
    if (entry == null) {
      return refusal;
    }
    return entry.accepts(call)
        ? null
        : "allows the " + call.shown() + " only with these arguments (" + entry.conditions() + ")";
  }

  /**
   * The first entry that names the tool decides, so that a later {@code *} cannot undo a condition.
   * Only entries of that very same name are alternatives to it.
   */
  private @Nullable Tool entryFor(Operation call) {
    Tool first =
        tools.stream().filter(tool -> tool.name().matches(call.name())).findFirst().orElse(null);
    return first == null
        ? null
        : tools.stream()
            .filter(tool -> tool.name().equals(first.name()) && tool.accepts(call))
            .findFirst()
            .orElse(first);
  }

  @Override
  public boolean asks(List<Operation> operations, boolean all) {
    for (Operation operation : operations) {

      boolean housekeeping =
          operation.type() == OperationType.METHOD && HOUSEKEEPING.matches(operation.name());
      if ((all && !housekeeping)
          || (operation.type() == OperationType.TOOL && asksAbout(operation))) {
        return true;
      }
    }
    return false;
  }

  /** No other spelling may pass an entry that asks, and so reach a later one that does not. */
  private boolean asksAbout(Operation call) {
    Tool entry = entryFor(call);
    return entry != null
        && tools.subList(0, tools.indexOf(entry) + 1).stream()
            .anyMatch(tool -> tool.ask() && tool.mayMean(call));
  }

  @Override
  public boolean mayAsk() {
    return tools.stream().anyMatch(Tool::ask);
  }

  @Override
  public boolean needsUnrecorded(Operation operation) {
    return switch (operation.type()) {
      case TOOL -> offers(operation) && objection(operation) != null;
      case RESOURCE -> !resources.patterns().isEmpty() && !resources.patterns().contains("*");
      default -> false;
    };
  }

  @Override
  public String describe() {
    return "tools %s; resources %s; prompts %s%s"
        .formatted(
            new Globs(tools.stream().map(Tool::toString).toList()),
            resources,
            prompts,
            methods.patterns().isEmpty() ? "" : "; methods " + methods);
  }

  @Override
  public int size() {
    return Stream.concat(
            Stream.of(resources, prompts, methods),
            tools.stream()
                .flatMap(
                    tool ->
                        Stream.concat(Stream.of(tool.name()), tool.arguments().values().stream())))
        .mapToInt(Globs::size)
        .sum();
  }
}
