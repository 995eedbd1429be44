package dev.postern.core.operation;

import dev.postern.core.refusal.Refused;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * One thing that a request asks for. The sandbox chose its text.
 *
 * @param name empty for a model call that names no model
 * @param arguments those of a tool that the rule has conditions on. A list gives each of its items
 */
public record Operation(OperationType type, String name, Map<String, List<String>> arguments) {
  /** Longer than any name or URL that a client has reason to send. */
  public static final int MAX_NAME_CHARS = 16 * 1024;

  private static final int SHOWN_CHARS = 100;

  public Operation(OperationType type, String name) {
    this(type, name, Map.of());
  }

  /** As a person writes it: {@code tool read_issue}. */
  public static Operation parse(String text) throws Refused {
    String[] words = text.strip().split("\\s+", 2);
    OperationType type = OperationType.of(words[0]);
    if (type == null || words.length < 2) {
      throw Refused.badRequest(
          Arrays.stream(OperationType.values())
              .map(OperationType::code)
              .collect(
                  Collectors.joining(
                      ", ",
                      "Write a type and a name, as \"tool read_issue\". The types are ",
                      ".")));
    }
    return new Operation(type, words[1]);
  }

  public Operation with(Map<String, List<String>> newArguments) {
    return new Operation(type, name, newArguments);
  }

  /** The name for the audit log. An address is an argument, so only a URL's host is kept. */
  public String recorded() {
    return switch (type) {
      case RESOURCE -> "resources/read";
      case URL -> name.replaceFirst("(?s)^(?:\\w+://(?:[^/?#]*@)?([^/?#\\\\]*))?.*", "$1");
      default -> name;
    };
  }

  /** For a refusal: short, and in printable ASCII. */
  public String shown() {
    String text = type == OperationType.URL ? recorded() : name;
    String start = text.length() > SHOWN_CHARS ? text.substring(0, SHOWN_CHARS) + "..." : text;
    return type.code().replace('_', ' ') + " \"" + start.replaceAll("[^ -~]", "?") + '"';
  }
}
