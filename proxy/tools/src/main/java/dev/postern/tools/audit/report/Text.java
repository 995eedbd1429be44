package dev.postern.tools.audit.report;

import dev.postern.tools.audit.review.Printable;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Values as the page shows them. */
final class Text {
  /** Room for any host name, and for a namespace with a Pod's name. */
  private static final int LONGEST = 320;

  private Text() {}

  /** Of bounded length, and with invisible and reordering characters spelled out. */
  static String of(@Nullable String value) {
    if (value == null) {
      return "";
    }
    String text = Printable.of(value);
    return text.length() <= LONGEST ? text : text.substring(0, LONGEST) + " [cut]";
  }

  static String time(Instant time) {
    return time.truncatedTo(ChronoUnit.SECONDS).toString().replace('T', ' ').replace("Z", "");
  }

  static String count(long count, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", count, noun, count == 1 ? "" : "s");
  }
}
