package dev.postern.core.yaml;

import dev.postern.core.net.Host;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds what a chat or a word processor puts in place of spaces, quotes and dashes. YAML reads them
 * as letters, so a rule would look right and match nothing.
 */
final class Typography {
  /** The values of these keys are only ever shown to people. */
  static final Set<String> PROSE_KEYS = Set.of("reason", "contact");

  private static final Pattern LOOKALIKE =
      Pattern.compile(
          "(?<space>[\\p{Zs}&&[^ ]])"
              + "|(?<unseen>[\\x{ad}\\x{200b}\\x{200e}\\x{200f}\\x{202a}-\\x{202e}\\x{2060}-\\x{2069}\\x{feff}])"
              + "|(?<![^ \\[{,])(?<quote>[\\x{2018}-\\x{201f}])"
              + "|^ *+[\\x{2010}-\\x{2015}\\x{2212}] ");

  private Typography() {}

  /** What is wrong with this key, value or line, and the fix; null if nothing. */
  static @Nullable String objection(String text) {
    Matcher found = LOOKALIKE.matcher(text);
    if (Host.isAscii(text) || !found.find()) {
      return null;
    }
    String code = "U+%04X".formatted((int) found.group().charAt(0));
    if (found.group("space") != null) {
      return "this line holds a no-break or other special space, " + code + " (type a plain space)";
    }
    if (found.group("unseen") != null) {
      return "this line holds an invisible character, " + code + " (remove it)";
    }
    return found.group("quote") != null
        ? "YAML does not read curly quotes as quotes (type straight ones: \")"
        : "this line starts with a typographic dash (type a hyphen: -)";
  }
}
