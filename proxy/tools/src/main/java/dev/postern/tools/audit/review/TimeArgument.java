package dev.postern.tools.audit.review;

import java.time.DateTimeException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A time as a person types it. With no offset it is UTC, like the log. */
public final class TimeArgument {
  private static final Pattern AGO = Pattern.compile("-?((?:\\d{1,6}[SMHDW]){1,5})(?: AGO)?");
  private static final Pattern PART = Pattern.compile("(\\d+)(.)");
  private static final Map<String, Long> SECONDS =
      Map.of("S", 1L, "M", 60L, "H", 3600L, "D", 86_400L, "W", 604_800L);

  private TimeArgument() {}

  /** Null if the text is not a time. */
  public static @Nullable Instant parse(String typed, Instant now) {
    String text = typed.strip().toUpperCase(Locale.ROOT);
    Matcher ago = AGO.matcher(text);
    if (ago.matches()) {
      return now.minusSeconds(
          PART.matcher(ago.group(1))
              .results()
              .mapToLong(
                  part -> Long.parseLong(part.group(1)) * SECONDS.getOrDefault(part.group(2), 0L))
              .sum());
    }
    String time = text.contains(":") ? text.replaceFirst(" ", "T") : text + "T00:00";
    try {
      return OffsetDateTime.parse(time.matches(".*(Z|:.*[+-].*)") ? time : time + "Z").toInstant();
    } catch (DateTimeException e) {
      return null;
    }
  }
}
