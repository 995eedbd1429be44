package dev.postern.engine.toolenv;

/**
 * Postern's part of a variable that holds a command line. It goes after the user's own part.
 *
 * @param fallback stands in for the user's part where there is none
 */
public record AddedOptions(String fallback, String options) {
  /** Doing so twice changes nothing. */
  public String after(String own) {
    return own.endsWith(options) ? own : ((own.isBlank() ? fallback : own) + " " + options).strip();
  }

  /**
   * The same as a shell word. The shell that evaluates it supplies the user's part, so exports that
   * are copied to a sandbox carry nothing of the operator's environment.
   */
  public String afterVariable(String name) {
    String own =
        fallback.isEmpty()
            ? "${%s:+$%1$s }".formatted(name)
            : "${%s:-\"%s\"} ".formatted(name, Shell.escape(fallback));
    return '"' + own + Shell.escape(options) + '"';
  }
}
