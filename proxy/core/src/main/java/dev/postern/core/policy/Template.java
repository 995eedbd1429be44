package dev.postern.core.policy;

import java.util.List;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/** Text with a secret's fields in it. There is one more literal than there are fields. */
public record Template(List<String> literals, List<String> fields) {
  private static final Pattern FIELD = Pattern.compile("\\{([A-Za-z_][\\w.-]*)}");

  /** Each {@code {name}} is a field. Other braces are text. */
  public static Template parse(String text) {
    return new Template(
        List.of(FIELD.split(text, -1)),
        FIELD.matcher(text).results().map(field -> field.group(1)).toList());
  }

  public String fill(UnaryOperator<String> valueOfField) {
    StringBuilder text = new StringBuilder(literals.get(0));
    for (int i = 0; i < fields.size(); i++) {
      text.append(valueOfField.apply(fields.get(i))).append(literals.get(i + 1));
    }
    return text.toString();
  }

  @Override
  public String toString() {
    return fill(field -> "{" + field + "}");
  }
}
