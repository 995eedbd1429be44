package dev.postern.app.cli;

import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Sets up the operator's log, on stderr. */
final class Logging {
  private static final String PREFIX = "org.slf4j.simpleLogger.";

  private Logging() {}

  static void configure(@Nullable String wanted) {
    String level = wanted == null || wanted.isEmpty() ? "info" : wanted.toLowerCase(Locale.ROOT);
    if (!Set.of("error", "warn", "info", "debug").contains(level)) {
      System.err.println("postern: POSTERN_LOG must be error, warn, info or debug; using info");
      level = "info";
    }
    // Libraries stay quiet at every level: their debug lines can quote headers.
    System.setProperty(PREFIX + "defaultLogLevel", "error");
    System.setProperty(PREFIX + "log.dev.postern", level);
    System.setProperty(PREFIX + "showThreadName", "false");
    System.setProperty(PREFIX + "showLogName", "false");
    System.setProperty(PREFIX + "showDateTime", "true");
    System.setProperty(PREFIX + "dateTimeFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX");
  }
}
