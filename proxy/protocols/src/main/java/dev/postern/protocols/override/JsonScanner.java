package dev.postern.protocols.override;

import dev.postern.core.refusal.Refused;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Scans the keys of a JSON object, and not those of the objects within. It checks no syntax. */
final class JsonScanner extends BodyScanner {
  /** Enough for {@code _method} with each letter escaped. */
  private static final int KEY_CHARS = 48;

  private static final Pattern ESCAPE = Pattern.compile("\\\\u(\\p{XDigit}{4})|\\\\[tnr]");

  private enum Expects {
    KEY,
    VALUE,
    OVERRIDE
  }

  private final StringBuilder key = new StringBuilder();
  private Expects expects = Expects.KEY;
  private long depth;
  private boolean inString;
  private boolean escaped;
  private boolean finished;

  JsonScanner(Listener listener) {
    super(listener);
  }

  @Override
  void accept(char next) throws Refused {
    if (inString) {
      inString = escaped || next != '"';
      escaped = !escaped && next == '\\';
      if (depth == 1) {
        topLevelString(next);
      }
    } else if (depth == 0) {
      // White space and a byte order mark may come first.
      depth = next == '{' ? 1 : 0;
      finished = depth == 0 && next > ' ' && next < 0x80;
    } else {
      structure(next);
    }
  }

  @Override
  public void end() {}

  @Override
  boolean isFinished() {
    return finished;
  }

  private void topLevelString(char next) throws Refused {
    if (expects == Expects.OVERRIDE && inString) {
      addToValue(next);
    } else if (expects == Expects.OVERRIDE) {
      endValue(JsonScanner::decode);
    } else if (expects == Expects.KEY && !inString) {
      expects = decode(key.toString()).equals("_method") ? Expects.OVERRIDE : Expects.VALUE;
      key.setLength(0);
    } else if (expects == Expects.KEY && key.length() < KEY_CHARS) {
      key.append(next);
    }
  }

  private void structure(char next) throws Refused {
    switch (next) {
      case '"' -> inString = true;
      case ',' -> expects = depth == 1 ? Expects.KEY : expects;
      case '}', ']' -> finished = --depth == 0;
      case '{', '[' -> {
        if (expects == Expects.OVERRIDE) {
          throw unreadable("its _method is not a string");
        }
        depth++;
      }
      default -> {}
    }
  }

  private static String decode(String text) {
    return text.indexOf('\\') < 0
        ? text
        : ESCAPE
            .matcher(text)
            .replaceAll(
                escape ->
                    escape.group(1) == null
                        ? " "
                        : Matcher.quoteReplacement(
                            Character.toString((char) HexFormat.fromHexDigits(escape.group(1)))));
  }
}
