package dev.postern.core.operation;

import dev.postern.core.yaml.YamlValue;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** Names, in which {@code *} stands for any text. Case counts. */
public record Globs(List<String> patterns) {
  static final Globs NONE = new Globs(List.of());

  private static final int MAX_SHOWN = 12;

  /** A server may resolve a dot segment, or cut a value at a control character. */
  private static final Pattern ESCAPES =
      Pattern.compile("(?i)\\p{Cntrl}|(?:^|[/\\\\]|%2f|%5c)(?:\\.|%2e){2}(?:$|[/\\\\;?#%])");

  static Globs read(YamlValue value) {
    return new Globs(value.listOf(text -> text));
  }

  int size() {
    return patterns.size();
  }

  public boolean matches(String name) {
    for (String pattern : patterns) {
      if (pattern.equals(name)
          || pattern.equals("*")
          || (matchesWildcard(pattern, name) && !ESCAPES.matcher(name).find())) {
        return true;
      }
    }
    return false;
  }

  /** The wide reading, for what restricts: in any case, trimmed, or as a server may resolve it. */
  boolean resembles(String name) {
    String folded = name.strip().toLowerCase(Locale.ROOT);
    return ESCAPES.matcher(name).find()
        || patterns.stream()
            .map(pattern -> pattern.strip().toLowerCase(Locale.ROOT))
            .anyMatch(pattern -> pattern.equals(folded) || matchesWildcard(pattern, folded));
  }

  private static boolean matchesWildcard(String pattern, String name) {
    String[] parts = pattern.split("\\*", -1);
    if (parts.length == 1 || !name.startsWith(parts[0])) {
      return false;
    }
    int at = parts[0].length();
    for (int i = 1; i < parts.length - 1; i++) {
      int found = name.indexOf(parts[i], at);
      if (found < 0) {
        return false;
      }
      at = found + parts[i].length();
    }
    String last = parts[parts.length - 1];
    return name.length() - last.length() >= at && name.endsWith(last);
  }

  @Override
  public String toString() {
    return patterns.isEmpty()
        ? "none"
        : String.join(", ", patterns.subList(0, Math.min(patterns.size(), MAX_SHOWN)))
            + (patterns.size() > MAX_SHOWN ? " and more" : "");
  }
}
