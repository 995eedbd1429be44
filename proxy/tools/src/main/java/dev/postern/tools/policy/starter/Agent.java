package dev.postern.tools.policy.starter;

import java.util.List;
import java.util.Map;

/**
 * A coding agent that has a preset, and how its key is found and sent.
 *
 * @param variables where users keep the key; the first is the one that the agent reads
 * @param placeholders the variables that the agent needs set
 */
public record Agent(
    String preset,
    String command,
    String inject,
    List<String> variables,
    List<String> placeholders) {
  private static final List<String> ANTHROPIC = List.of("ANTHROPIC_API_KEY");
  private static final List<String> OPENAI = List.of("CODEX_API_KEY", "OPENAI_API_KEY");

  public static final List<Agent> ALL =
      List.of(
          new Agent("claude-code", "claude", "{header: x-api-key}", ANTHROPIC, ANTHROPIC),
          new Agent("codex", "codex", "bearer", OPENAI, OPENAI),
          new Agent(
              "gemini-cli",
              "gemini",
              "{header: x-goog-api-key}",
              List.of("GEMINI_API_KEY", "GOOGLE_API_KEY"),
              List.of("GEMINI_API_KEY")));

  /** The first of its variables that is set, or else the first. */
  public String keyVariable(Map<String, String> environment) {
    return variables.stream()
        .filter(name -> !environment.getOrDefault(name, "").isBlank())
        .findFirst()
        .orElse(variables.get(0));
  }

  /** The end of {@code allow}, and the credential. */
  String yaml(Map<String, String> environment) {
    return """
          # The agent's model. Its telemetry and updates stay denied.
          - {preset: %s, credential: model}
          # - {preset: github}

        credentials:
          model:
            fromEnv: %s # or file: PATH, or vault: {path: PATH, field: NAME}
            inject: %s
            placeholderEnv: [%s] # the agent gets a dummy key
        """
        .formatted(preset, keyVariable(environment), inject, String.join(", ", placeholders));
  }
}
