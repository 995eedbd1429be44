package dev.postern.core.policy;

import static java.util.Objects.requireNonNull;

import dev.postern.core.net.PathPattern;
import dev.postern.core.operation.BodyRule;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.Spelling;
import dev.postern.core.yaml.YamlMap;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An entry of {@code allow} that names a preset; a service's has no registry. */
record PresetEntry(Preset preset, @Nullable Registry registry) {
  /** Keys of a plain rule that the preset has settled. */
  static final List<String> SETTLED = List.of("methods", "paths", "git", "tunnel");

  /** Null only after a problem was noted. */
  static @Nullable PresetEntry read(YamlMap map) {
    for (String key : SETTLED) {
      if (map.has(key)) {
        map.get(key)
            .problem(
                "a preset sets its own \""
                    + key
                    + "\" (remove the key; add a rule to allow more, or a deny rule to allow less)");
      }
    }
    String name = map.get("preset").text();
    if (name == null) {
      return null;
    }
    Preset preset = Preset.named(name);
    if (preset == null) {
      map.get("preset")
          .problem(
              "there is no preset \"" + name + "\" (" + Spelling.hint(name, Preset.NAMES) + ")");
      return null;
    }
    BodyRule body = preset.body();
    for (String key : List.of("mcp", "graphql", "llm")) {
      if (map.has(key) && (body == null || !body.key().equals(key))) {
        map.get(key)
            .problem(
                "preset \"%s\" has no rule that \"%s\" applies to (remove the key, or write a rule)"
                    .formatted(name, key));
      }
    }
    if (preset.needsHost() != map.has("host")) {
      String problem =
          preset.needsHost()
              ? "needs your registry (add \"host: mirror.example\"; \"postern policy init\" finds it)"
              : "has its own hosts (remove \"host\", or write rules for your server)";
      map.get("host").problem("preset \"" + name + "\" " + problem);
      return null;
    }
    Registry registry = map.get("host").parse(Registry::parse);
    if (registry != null) {
      RuleReader.refuseMetadata(registry.host(), map.get("host"));
    }
    return preset.needsHost() && registry == null ? null : new PresetEntry(preset, registry);
  }

  String defaultName() {
    return registry == null ? preset.name() : preset.name() + " " + registry;
  }

  Selector selector(Preset.Part part) {
    Registry base = registry != null ? registry : new Registry(requireNonNull(part.host()), "");
    List<PathPattern> paths = new ArrayList<>();
    try {
      for (String path : part.paths()) {
        paths.add(base.below(path));
      }
    } catch (Refused e) {
      throw new IllegalStateException("the preset " + preset.name() + " is damaged", e);
    }
    return new Selector(base.host(), part.methods(), List.copyOf(paths));
  }
}
