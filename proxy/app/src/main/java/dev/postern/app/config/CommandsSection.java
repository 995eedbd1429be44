package dev.postern.app.config;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.yaml.YamlValue;
import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads {@code commands}: the only programs that a policy can have Postern run. */
final class CommandsSection {
  private CommandsSection() {}

  static Map<String, List<String>> read(YamlValue section, Map<String, String> environment) {
    Map<String, List<String>> commands = new HashMap<>();
    section.entries().forEach((name, value) -> commands.put(name, words(value, environment)));
    return Map.copyOf(commands);
  }

  private static List<String> words(YamlValue command, Map<String, String> environment) {
    if (!command.isList() || command.isEmptyList()) {
      command.problem("a command runs with no shell (write a list, as in [gh, auth, token])");
      return List.of();
    }
    List<String> words = new ArrayList<>();
    for (YamlValue word : command.items()) {
      String text = requireNonNullElse(word.text(), "");
      boolean isProgram = words.isEmpty();
      if (text.matches("(?s)(\\.\\.?|~)/.*") || (isProgram && text.contains("/"))) {
        words.add(String.valueOf(word.path()));
      } else {
        words.add(isProgram ? onPath(text, environment) : text);
      }
    }
    return List.copyOf(words);
  }

  /** A program that is missing fails only the requests that need it. */
  private static String onPath(String program, Map<String, String> environment) {
    return Arrays.stream(environment.getOrDefault("PATH", "").split(":", -1))
        .filter(folder -> folder.startsWith("/"))
        .map(folder -> new File(folder, program))
        .filter(file -> file.isFile() && file.canExecute())
        .map(File::getPath)
        .findFirst()
        .orElse(program);
  }
}
