package dev.postern.core.policy;

import static java.util.Objects.requireNonNull;

import dev.postern.core.net.PathPattern;
import dev.postern.core.operation.BodyRule;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.yaml.YamlFile;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A named set of rules that ships in the jar, as YAML that users can read.
 *
 * @param text its file, comments included
 * @param dispensable calls that its client makes but can do without; they allow nothing
 */
public record Preset(
    String name, String about, String text, List<Part> parts, List<Selector> dispensable) {
  public static final List<String> NAMES =
      List.of(
          "github",
          "openai",
          "anthropic",
          "gemini",
          "claude-code",
          "codex",
          "gemini-cli",
          "huggingface",
          "npm",
          "pip",
          "maven",
          "go",
          "cargo",
          "apt");

  private static final Map<String, Preset> LOADED = new ConcurrentHashMap<>();

  /** One rule. In a registry preset it has no host, and its paths start after the user's. */
  record Part(
      @Nullable HostPattern host,
      List<String> methods,
      List<String> paths,
      @Nullable GitAccess git,
      @Nullable BodyRule body,
      boolean takesCredential,
      ForeignSetting foreign) {}

  /** Null if there is none of that name, in any case. */
  public static @Nullable Preset named(String name) {
    String key = name.toLowerCase(Locale.ROOT);
    return NAMES.contains(key) ? LOADED.computeIfAbsent(key, Preset::load) : null;
  }

  public static List<Preset> all() {
    return NAMES.stream().map(name -> LOADED.computeIfAbsent(name, Preset::load)).toList();
  }

  public boolean needsHost() {
    return parts.stream().anyMatch(part -> part.host() == null);
  }

  /** The {@code llm} or {@code graphql} that some of its rules have. */
  @Nullable BodyRule body() {
    return parts.stream().map(Part::body).filter(Objects::nonNull).findFirst().orElse(null);
  }

  private static Preset load(String name) {
    String resource = "presets/" + name + ".yaml";
    try (InputStream in = requireNonNull(Preset.class.getResourceAsStream(resource))) {
      YamlFile file = YamlFile.parse(Path.of(resource), in.readAllBytes());
      YamlMap top = file.root().map("about", "rules", "dispensable");
      String about = requireNonNull(top.require("about").text());
      List<Part> parts = top.require("rules").list().stream().map(Preset::part).toList();
      List<Selector> dispensable =
          top.get("dispensable").list().stream().map(Preset::call).toList();
      file.check();
      return new Preset(name, about, file.text(), parts, dispensable);
    } catch (IOException | Misconfigured e) {
      throw new IllegalStateException("the preset " + name + " is damaged", e);
    }
  }

  private static Selector call(YamlValue item) {
    YamlMap map = item.map("host", "paths");
    return new Selector(
        requireNonNull(map.require("host").parse(HostPattern::parse)),
        List.of(),
        map.get("paths").listOf(PathPattern::parse));
  }

  private static Part part(YamlValue item) {
    YamlMap map =
        item.map("host", "methods", "paths", "git", "graphql", "llm", "takesCredential", "foreign");
    Bounds bounds = Bounds.read(map, null);
    return new Part(
        map.get("host").parse(HostPattern::parse),
        map.require("methods").listOf(method -> method),
        map.get("paths").listOf(path -> path),
        bounds.git(),
        bounds.body(),
        Boolean.TRUE.equals(map.get("takesCredential").bool()),
        ForeignSetting.read(map.get("foreign")));
  }
}
