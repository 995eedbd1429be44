package dev.postern.tools.policy.lint;

import java.util.regex.Pattern;

/** A pull request chooses file names and rule names, so they must not start a line of their own. */
final class Terminal {
  private static final Pattern UNSEEN = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

  private Terminal() {}

  static String line(String text) {
    return UNSEEN.matcher(text).replaceAll("?") + "\n";
  }
}
