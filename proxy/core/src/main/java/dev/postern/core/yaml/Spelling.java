package dev.postern.core.yaml;

import java.util.Collection;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Guesses which known word a mistyped one stands for. */
public final class Spelling {
  private Spelling() {}

  /** {@code did you mean "x"?} if one choice is close, else the list of choices. */
  public static String hint(String typed, Collection<String> choices) {
    String best = closest(typed, choices);
    return best != null
        ? "did you mean \"" + best + "\"?"
        : "expected one of: " + String.join(", ", choices);
  }

  /** The nearest choice, or null if none is close enough to be a typo. */
  public static @Nullable String closest(String typed, Collection<String> choices) {
    String best = null;
    int bestDistance = Math.min(3, Math.max(1, typed.length() / 3)) + 1;
    for (String choice : choices) {
      int distance = distance(typed.toLowerCase(Locale.ROOT), choice.toLowerCase(Locale.ROOT));
      if (distance < bestDistance) {
        best = choice;
        bestDistance = distance;
      }
    }
    return best;
  }

  /** Edits between two words, where swapping neighbours counts as one. */
  private static int distance(String a, String b) {
    if (Math.abs(a.length() - b.length()) > 3 || a.length() > 100) {
      return Integer.MAX_VALUE;
    }
    int[][] edits = new int[a.length() + 1][b.length() + 1];
    for (int i = 0; i <= a.length(); i++) {
      for (int j = 0; j <= b.length(); j++) {
        if (i == 0 || j == 0) {
          edits[i][j] = i + j;
          continue;
        }
        int replace = edits[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
        edits[i][j] = Math.min(replace, Math.min(edits[i - 1][j], edits[i][j - 1]) + 1);
        if (i > 1
            && j > 1
            && a.charAt(i - 1) == b.charAt(j - 2)
            && a.charAt(i - 2) == b.charAt(j - 1)) {
          edits[i][j] = Math.min(edits[i][j], edits[i - 2][j - 2] + 1);
        }
      }
    }
    return edits[a.length()][b.length()];
  }
}
