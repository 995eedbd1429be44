package dev.postern.protocols.override;

import dev.postern.core.net.QueryString;
import dev.postern.core.refusal.Refused;
import java.util.regex.Pattern;

/**
 * Scans {@code application/x-www-form-urlencoded}. Some servers split at semicolons too, or stop at
 * a hash.
 */
final class FormScanner extends BodyScanner {
  /** Enough for {@code _method} and what follows it, with each byte escaped. */
  private static final int NAME_CHARS = 48;

  private static final Pattern PADDING = Pattern.compile("(?i)[+\\s\\[\\]]|%(20|0[9a-d]|5b|5d)");

  private final StringBuilder name = new StringBuilder();
  private boolean inName = true;
  private boolean inOverride;

  FormScanner(Listener listener) {
    super(listener);
  }

  @Override
  void accept(char next) throws Refused {
    if (next == '&' || next == ';' || next == '#') {
      end();
    } else if (inOverride) {
      addToValue(next);
    } else if (inName && next == '=') {
      inName = false;
      inOverride = QueryString.namesMethod(QueryString.decodeLeniently(name.toString()).strip());
    } else if (inName && name.length() < NAME_CHARS) {
      name.append(next);
      // Servers drop any amount of this from a name's start.
      if (name.length() <= 3
          && !Character.isLetter(name.charAt(0))
          && PADDING.matcher(name).matches()) {
        name.setLength(0);
      }
    }
  }

  @Override
  public void end() throws Refused {
    if (inOverride) {
      endValue(QueryString::decodeLeniently);
    }
    name.setLength(0);
    inName = true;
    inOverride = false;
  }
}
