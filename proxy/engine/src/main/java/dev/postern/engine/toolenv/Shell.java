package dev.postern.engine.toolenv;

/** Writes text for a POSIX shell. */
public final class Shell {
  private Shell() {}

  public static String quote(String word) {
    return word.matches("[\\w@%+=:,./-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
  }

  /** For a place between double quotes. */
  static String escape(String text) {
    return text.replaceAll("[$`\"\\\\]", "\\\\$0");
  }
}
