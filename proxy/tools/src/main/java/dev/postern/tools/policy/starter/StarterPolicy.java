package dev.postern.tools.policy.starter;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** The text of a first policy. */
public final class StarterPolicy {
  private static final String HEAD =
      """
      # A draft from this machine's package tools. Read it, then run "postern policy check" on it.
      # A registry on a private network needs its range too, as in "private: [10.20.0.0/16]".
      version: 1
      mode: enforce # "audit" lets the rest through and records it, for "postern policy learn"

      """;
  private static final String SERVICES =
      """
        # Services; "postern policy presets" lists them all.
        # - {preset: github}
        # - {preset: anthropic, credential: model}

      # credentials:
      #   model: {fromEnv: ANTHROPIC_API_KEY, inject: {header: x-api-key}, placeholderEnv: ANTHROPIC_API_KEY}
      """;

  private record Section(String preset, Set<String> lines, List<RegistryUrl> urls) {}

  private StarterPolicy() {}

  /** Asks all the tools at once. */
  public static String draft(Machine machine, @Nullable Agent agent) {
    Executor ownThread = task -> new Thread(task, "tool").start();
    List<CompletableFuture<Section>> asked =
        Tools.ALL.stream()
            .map(tool -> CompletableFuture.supplyAsync(() -> section(tool, machine), ownThread))
            .toList();
    StringBuilder rules = new StringBuilder();
    Set<String> tests = new LinkedHashSet<>();
    for (CompletableFuture<Section> answer : asked) {
      Section section = answer.join();
      section.lines().forEach(line -> rules.append("  ").append(line).append('\n'));
      rules.append('\n');
      for (RegistryUrl url : section.urls()) {
        tests.add(
            "  - {request: \"PUT %s://%s/package\", expect: deny}\n"
                .formatted(url.scheme(), url.registry()));
      }
    }
    if (tests.isEmpty() && agent == null) {
      return HEAD + "allow: [] # remove the brackets when you add a rule\n" + rules + SERVICES;
    }
    return HEAD
        + "allow:\n"
        + rules
        + (agent == null ? SERVICES : agent.yaml(machine.environment()))
        + (tests.isEmpty() ? "" : "\n# Nothing can be published.\ntests:\n")
        + String.join("", tests);
  }

  private static Section section(Tools.Tool tool, Machine machine) {
    Section section = new Section(tool.preset(), new LinkedHashSet<>(), new ArrayList<>());
    try {
      List<String> urls = tool.question().ask(machine);
      if (urls.isEmpty()) {
        throw new Unknown("its settings name no registry, so the one it uses is unknown");
      }
      urls.forEach(url -> add(section, url));
    } catch (Unknown e) {
      section.lines().add("# " + tool.preset() + ": " + e.getMessage() + ".");
    }
    if (section.urls().isEmpty()) {
      section.lines().add("# - {preset: " + tool.preset() + ", host: mirror.example}");
    } else if (!tool.caveat().isEmpty()) {
      section.lines().add("# " + tool.caveat());
    }
    return section;
  }

  private static void add(Section section, String text) {
    try {
      RegistryUrl url = RegistryUrl.parse(text);
      String ranges = url.privateRanges();
      if (section.urls().stream().anyMatch(other -> other.registry().equals(url.registry()))) {
        return;
      }
      section.urls().add(url);
      String where = ranges == null ? "" : ", private: " + ranges;
      String remark =
          url.hadSecret() ? " # what looked like a credential in its URL was left out" : "";
      section.lines.add(
          "- {preset: %s, host: \"%s\"%s}%s"
              .formatted(section.preset, url.registry(), where, remark));
    } catch (Unknown e) {
      section.lines().add("# " + section.preset() + ": " + e.getMessage() + ", and was left out.");
    }
  }
}
