package dev.postern.core.operation;

import dev.postern.core.refusal.Refused;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** So many tokens for each client, in each minute, hour or day of the UTC clock. */
public record TokenBudget(long tokens, ChronoUnit period, String text) {
  private static final Pattern FORM =
      Pattern.compile("([1-9][0-9]{0,14}) ?/ ?(min|minute|h|hour|d|day)");

  static TokenBudget parse(String text) throws Refused {
    Matcher form = FORM.matcher(text);
    if (!form.matches()) {
      throw Refused.badRequest("Write a budget as 2000000/day, with min, h or day.");
    }
    ChronoUnit period =
        switch (form.group(2).charAt(0)) {
          case 'm' -> ChronoUnit.MINUTES;
          case 'h' -> ChronoUnit.HOURS;
          default -> ChronoUnit.DAYS;
        };
    return new TokenBudget(Long.parseLong(form.group(1)), period, text);
  }

  /** When the period that holds this moment ends. */
  public Instant renewal(Instant now) {
    return now.truncatedTo(period).plus(1, period);
  }
}
