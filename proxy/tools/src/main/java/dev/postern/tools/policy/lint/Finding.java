package dev.postern.tools.policy.lint;

import dev.postern.core.yaml.Location;
import java.util.Locale;
import java.util.function.UnaryOperator;

/**
 * One thing that a check found.
 *
 * @param location its line is 0 if it is about the whole file
 * @param message what is wrong, then the mend in brackets
 */
public record Finding(Severity severity, String code, Location location, String message) {
  /** An error always fails a check, a warning only a strict one, and a note never. */
  public enum Severity {
    ERROR,
    WARNING,
    NOTE;

    public String text() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  static Finding warning(String code, Location location, String problem, String mend) {
    return new Finding(Severity.WARNING, code, location, problem + " (" + mend + ")");
  }

  Finding as(Severity other) {
    return new Finding(other, code, location, message);
  }

  Finding reworded(UnaryOperator<String> change) {
    return new Finding(severity, code, location, change.apply(message));
  }

  public String place() {
    return location.line() == 0 ? location.file() : location.toString();
  }
}
