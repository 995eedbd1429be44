package dev.postern.tools.policy.starter;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.dataformat.toml.TomlMapper;
import dev.postern.core.text.UnicodeInput;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** How each tool is asked for its registries' URLs. None of the commands uses the network. */
final class Tools {
  @FunctionalInterface
  interface Question {
    List<String> ask(Machine machine) throws Unknown;
  }

  /** The caveat is what the tool's settings cannot tell; empty if nothing. */
  record Tool(String preset, Question question, String caveat) {}

  static final List<Tool> ALL =
      List.of(
          new Tool("npm", Tools::npm, ""),
          new Tool("pip", Tools::pip, "If the index links to files on another host, add that too."),
          new Tool(
              "maven", MavenSettings::urls, "Repositories that no mirror covers need entries too."),
          new Tool(
              "go", Tools::go, "Modules fetched straight from version control need rules too."),
          new Tool("cargo", Tools::cargo, "If the index keeps its crates elsewhere, add that too."),
          new Tool("apt", Tools::apt, ""));

  private static final Pattern PIP_DEFAULT = Pattern.compile("\\(default\\s+(https?://[^\\s)]+)");

  private Tools() {}

  private static List<String> npm(Machine machine) throws Unknown {
    String json = machine.ask(machine.tool("npm"), "config", "list", "--json");
    try {
      return new JsonMapper()
          .readTree(json).properties().stream()
              .filter(setting -> setting.getKey().matches("(@[^:]+:)?registry"))
              .map(setting -> setting.getValue().asText())
              .toList();
    } catch (JsonProcessingException e) {
      throw new Unknown("npm's answer is not JSON");
    }
  }

  private static List<String> pip(Machine machine) throws Unknown {
    Path pip = machine.tool("pip", "pip3");
    String settings = machine.ask(pip, "config", "list");
    List<String> urls = new ArrayList<>(pipSetting(settings, "index-url"));
    if (urls.isEmpty()) {
      urls.addAll(found(PIP_DEFAULT, machine.ask(pip, "install", "--help")));
    }
    urls.addAll(pipSetting(settings, "extra-index-url"));
    return urls.stream().map(url -> url.replaceFirst("/\\+?simple/?$", "")).toList();
  }

  /** The first section that has the key wins. */
  private static List<String> pipSetting(String settings, String key) {
    for (String section : List.of(":env:", "install", "global")) {
      Pattern line = Pattern.compile("(?m)^" + section + "\\." + key + "=['\"](.*)['\"]$");
      List<String> values = found(line, settings);
      if (!values.isEmpty()) {
        return words(values.get(0).replace("\\n", " "), "\\s+");
      }
    }
    return List.of();
  }

  private static List<String> go(Machine machine) throws Unknown {
    List<String> lines =
        machine.ask(machine.tool("go"), "env", "GOPROXY", "GOSUMDB").lines().toList();
    List<String> urls = new ArrayList<>(words(lines.isEmpty() ? "" : lines.get(0), "[,|]"));
    // The checksum database is NAME, NAME+KEY, or that and a URL.
    List<String> sums = words(lines.size() < 2 ? "" : lines.get(1), " ");
    if (!sums.isEmpty()) {
      urls.add(sums.size() > 1 ? sums.get(1) : sums.get(0).replaceFirst("\\+.*", ""));
    }
    return urls.stream()
        .filter(url -> !url.equals("direct") && !url.equals("off"))
        .map(url -> url.contains("://") ? url : "https://" + url)
        .toList();
  }

  /** Stable cargo cannot print its settings, so its files are read. */
  private static List<String> cargo(Machine machine) throws Unknown {
    machine.tool("cargo");
    List<Path> folders = new ArrayList<>();
    for (Path folder = machine.folder(); folder != null; folder = folder.getParent()) {
      folders.add(folder.resolve(".cargo"));
    }
    folders.add(machine.home().resolve(machine.environment().getOrDefault("CARGO_HOME", ".cargo")));
    List<String> urls = new ArrayList<>();
    for (Path folder : folders) {
      for (String name : List.of("config.toml", "config")) {
        urls.addAll(cargoUrls(folder.resolve(name)));
      }
    }
    new TreeMap<>(machine.environment())
        .forEach(
            (name, value) -> {
              if (name.matches("CARGO_REGISTRIES_.+_INDEX")) {
                urls.add(value);
              }
            });
    // A sparse index usually has its crates beside it.
    return urls.stream()
        .map(url -> url.startsWith("sparse+") ? url.replaceAll("^sparse\\+|/index/?$", "") : url)
        .toList();
  }

  private static List<String> cargoUrls(Path file) throws Unknown {
    try {
      var bytes = new ByteArrayInputStream(Machine.settings(file));
      JsonNode settings = new TomlMapper().readTree(UnicodeInput.of(bytes).reader());
      return Stream.concat(
              settings.path("source").valueStream().map(source -> source.path("registry")),
              settings.path("registries").valueStream().map(registry -> registry.path("index")))
          .filter(JsonNode::isTextual)
          .map(JsonNode::asText)
          .toList();
    } catch (IOException e) {
      throw new Unknown(file.getFileName() + " is not valid TOML");
    }
  }

  private static List<String> apt(Machine machine) throws Unknown {
    Path apt = machine.tool("apt-get");
    return words(
        machine.ask(apt, "indextargets", "--no-release-info", "--format", "$(REPO_URI)"), "\n");
  }

  private static List<String> found(Pattern pattern, String text) {
    return pattern.matcher(text).results().map(match -> match.group(1)).toList();
  }

  private static List<String> words(String text, String separator) {
    return Pattern.compile(separator)
        .splitAsStream(text)
        .map(String::strip)
        .filter(word -> !word.isEmpty())
        .toList();
  }
}
