package dev.postern.protocols.llm;

import dev.postern.core.refusal.Refused;
import dev.postern.protocols.message.JsonCursor;
import io.netty.buffer.ByteBuf;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** What one message of a provider's response says of tokens: the figures, and how much output. */
final class Usage {
  private static final long MAX_TOKENS = 1L << 40;
  private static final Set<String> FIGURES =
      Set.of(
          "input_tokens",
          "cache_creation_input_tokens",
          "cache_read_input_tokens",
          "output_tokens",
          "prompt_tokens",
          "completion_tokens",
          "promptTokenCount",
          "toolUsePromptTokenCount",
          "candidatesTokenCount",
          "thoughtsTokenCount");

  private static final Set<String> LAST_EVENTS =
      Set.of("response.completed", "response.incomplete", "response.failed");

  /** Strings in a model's output that it did not write. */
  private static final Set<String> LABELS =
      Set.of(
          "type",
          "role",
          "id",
          "status",
          "finish_reason",
          "finishReason",
          "stop_reason",
          "signature",
          "thoughtSignature",
          "encrypted_content",
          "data",
          "result");

  private final Map<String, Long> figures = new HashMap<>();
  private long iterationsIn;
  private long iterationsOut;
  private long outputBytes;
  private boolean provisional;
  private String type = "";

  /** A message that was cut short still tells what stood before the cut. */
  static Usage in(ByteBuf message) {
    Usage usage = new Usage();
    try {
      JsonCursor.read(
          message, json -> json.eachItem(() -> json.eachField(key -> usage.field(json, key))));
    } catch (Refused unreadable) {
      // With no figures, the call is estimated.
    }
    return usage;
  }

  boolean hasInput() {
    return has("input_tokens", "prompt_tokens", "promptTokenCount");
  }

  boolean hasOutput() {
    return has("output_tokens", "completion_tokens", "candidatesTokenCount");
  }

  /** Whether the figures are those of a stream's start. */
  boolean isProvisional() {
    return provisional;
  }

  boolean isError() {
    return type.equals("error");
  }

  /** For a WebSocket's message. */
  boolean endsResponse() {
    return hasOutput() || LAST_EVENTS.contains(type);
  }

  /** The output that came after the last figures. */
  long outputBytes() {
    return outputBytes;
  }

  /** Figures are running totals, and a later message may leave some out. */
  void add(Usage later) {
    later.figures.forEach((name, count) -> figures.merge(name, count, Math::max));
    iterationsIn = Math.max(iterationsIn, later.iterationsIn);
    iterationsOut = Math.max(iterationsOut, later.iterationsOut);
    outputBytes = later.hasOutput() ? 0 : outputBytes + later.outputBytes;
    provisional = later.hasOutput() ? later.provisional : provisional;
  }

  /** Anthropic gives cached tokens apart, and the others within their input. */
  long input() {
    long anthropic = sum("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens");
    long others = sum("prompt_tokens", "promptTokenCount", "toolUsePromptTokenCount");
    return Math.max(iterationsIn, Math.max(anthropic, others));
  }

  long output() {
    long others = sum("completion_tokens", "candidatesTokenCount", "thoughtsTokenCount");
    return Math.max(iterationsOut, Math.max(sum("output_tokens"), others));
  }

  /** Figures count only where the provider puts them, and never within what the model wrote. */
  private void field(JsonCursor json, JsonCursor.Key key) throws Refused {
    switch (key.name()) {
      case "type" -> type = String.valueOf(json.scalar());
      case "usage", "usageMetadata" -> figures(json);
      case "message", "response" ->
          json.eachField(
              inner -> {
                if (inner.name().equals("usage")) {
                  provisional = key.name().equals("message");
                  figures(json);
                }
              });
      case "delta", "choices", "candidates", "content", "output" -> measureOutput(json);
      default -> {}
    }
  }

  private void figures(JsonCursor json) throws Refused {
    json.eachField(
        key -> {
          if (FIGURES.contains(key.name()) && !json.isNull()) {
            figures.merge(key.name(), json.count(MAX_TOKENS), Math::max);
          } else if (key.name().equals("iterations")) {
            json.eachItem(() -> iteration(json));
          }
        });
  }

  /** Anthropic's totals leave out what a compaction or an advisor took. */
  private void iteration(JsonCursor json) throws Refused {
    Usage one = new Usage();
    one.figures(json);
    iterationsIn += one.input();
    iterationsOut += one.output();
  }

  private void measureOutput(JsonCursor json) throws Refused {
    if (json.isString()) {
      json.measure(bytes -> outputBytes += bytes);
    } else if (json.isArray()) {
      json.eachItem(() -> measureOutput(json));
    } else {
      json.eachField(
          key -> {
            if (!LABELS.contains(key.name())) {
              measureOutput(json);
            }
          });
    }
  }

  private long sum(String... names) {
    return Arrays.stream(names).mapToLong(name -> figures.getOrDefault(name, 0L)).sum();
  }

  private boolean has(String... names) {
    return Arrays.stream(names).anyMatch(figures::containsKey);
  }
}
