package dev.postern.core.yaml;

import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds what looks like a secret in a file, comments included, and keeps it out of messages. */
public final class PastedSecrets {
  private static final String HIDDEN = "[hidden]";

  /** Group 1 of the pattern is the secret. */
  private record Shape(String name, Pattern pattern, Predicate<String> plausible) {
    static Shape prefixed(String name, String regex) {
      return new Shape(name, Pattern.compile("(?<![A-Za-z0-9])(" + regex + ")"), text -> true);
    }
  }

  private static final Pattern WORDS = Pattern.compile("([A-Za-z]+[0-9]{0,4}+|[0-9]{1,4}+)");
  private static final int SHORTEST = 4;
  private static final int TELLING_PART = 12;

  private static final List<Shape> SHAPES =
      List.of(
          Shape.prefixed("a GitHub token", "gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\\w{20,}"),
          Shape.prefixed("a GitLab token", "glpat-[\\w-]{20,}"),
          Shape.prefixed("an AWS access key", "(?:AKIA|ASIA)[A-Z0-9]{16}\\b"),
          Shape.prefixed("a Google API key", "AIza[\\w-]{35}"),
          Shape.prefixed("a Slack token", "xox[abeprs]-[\\w-]{10,}"),
          Shape.prefixed("a Vault token", "hv[sbr]\\.[\\w-]{20,}"),
          Shape.prefixed(
              "a service's token",
              "(?:hf|npm|[sr]k_live|[sr]k_test)_[A-Za-z0-9]{20,}|pypi-AgE[\\w-]{20,}"),
          Shape.prefixed("a JSON Web Token", "eyJ[\\w-]{8,2000}+\\.[\\w-]{8,}+\\.[\\w-]*"),
          Shape.prefixed("a private key", "BEGIN [A-Z ]{0,20}PRIVATE KEY"),
          new Shape(
              "an API key",
              Pattern.compile("(?<![\\w-])(sk-[\\w-]{20,})"),
              PastedSecrets::looksRandom),
          new Shape(
              "a password in a URL",
              Pattern.compile("://[^\\s/:@]{0,200}+:([^\\s/@]{4,200}+)@"),
              text -> true),
          new Shape(
              "a secret",
              Pattern.compile(
                  "(?i)(?:(?:token|secret|password|key|credential|value|env|field|file|inject|format|basic)"
                      + "[\"']? ?[:=]|bearer |basic |token ) {0,8}[\"']?([\\w+=-][\\w+/=-]{15,})"),
              PastedSecrets::looksRandom));

  private final Map<Integer, String> kinds = new TreeMap<>();
  private final Map<String, Set<String>> byStart = new HashMap<>();

  public PastedSecrets(String text) {
    Iterator<String> lines = text.lines().iterator();
    for (int number = 1; lines.hasNext(); number++) {
      String line = lines.next();
      String kind = null;
      for (Shape shape : SHAPES) {
        for (Matcher match = shape.pattern().matcher(line); match.find(); ) {
          String secret = match.group(1);
          if (shape.plausible().test(secret)) {
            kind = kind == null ? shape.name() : kind;
            byStart.computeIfAbsent(start(secret, 0), key -> new HashSet<>()).add(secret);
          }
        }
      }
      if (kind != null) {
        kinds.put(number, kind);
      }
    }
  }

  /** What each suspect line seems to hold, by its number. */
  public Map<Integer, String> kinds() {
    return kinds;
  }

  /** For a value from where people paste a secret, whatever its form. */
  public static String shown(String value) {
    return looksRandom(value) ? HIDDEN : value;
  }

  /** A message may have changed a secret's case, as in a host, or cut it short. */
  public String hiddenIn(String message) {
    StringBuilder shown = new StringBuilder();
    int at = 0;
    while (at < message.length()) {
      int length = secretAt(message, at);
      shown.append(length > 0 ? HIDDEN : message.substring(at, at + 1));
      at += Math.max(1, length);
    }
    return shown.toString();
  }

  private int secretAt(String message, int at) {
    if (byStart.isEmpty() || at + SHORTEST > message.length()) {
      return 0;
    }
    return byStart.getOrDefault(start(message, at), Set.of()).stream()
        .map(secret -> sharedLength(secret, message, at))
        .max(Comparator.naturalOrder())
        .orElse(0);
  }

  private static int sharedLength(String secret, String message, int at) {
    int length = 0;
    while (length < secret.length()
        && message.regionMatches(true, at + length, secret, length, 1)) {
      length++;
    }
    return length >= Math.min(secret.length(), TELLING_PART) ? length : 0;
  }

  private static String start(String text, int at) {
    return text.substring(at, at + SHORTEST).toLowerCase(Locale.ROOT);
  }

  /** Names such as GITHUB_TOKEN_2 are made of words. A key has a long run that is not one. */
  private static boolean looksRandom(String text) {
    for (String run : text.split("[^A-Za-z0-9]", -1)) {
      if (run.length() >= TELLING_PART && !WORDS.matcher(run).matches()) {
        return true;
      }
    }
    return false;
  }
}
