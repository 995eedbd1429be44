package dev.postern.app.cli;

/** Writes text for a POSIX shell. */
final class Shell {
  private Shell() {}

  static String quote(String word) {
    return word.matches("[\\w@%+=:,./-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
  }
}
