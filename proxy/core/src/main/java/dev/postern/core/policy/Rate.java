package dev.postern.core.policy;

import dev.postern.core.refusal.Refused;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** So many requests in a period, for each client. */
public record Rate(int requests, Duration period, String text) {
  private static final Pattern FORM =
      Pattern.compile("([1-9][0-9]{0,8}) ?/ ?(s|sec|second|m|min|minute|h|hour|d|day)");

  boolean isWithin(Rate other) {
    return period.equals(other.period) && requests <= other.requests;
  }

  static Rate parse(String text) throws Refused {
    Matcher form = FORM.matcher(text);
    if (!form.matches()) {
      throw Refused.badRequest("Write a rate as 120/min, with s, min, h or day.");
    }
    Duration period =
        switch (form.group(2).charAt(0)) {
          case 's' -> Duration.ofSeconds(1);
          case 'm' -> Duration.ofMinutes(1);
          case 'h' -> Duration.ofHours(1);
          default -> Duration.ofDays(1);
        };
    return new Rate(Integer.parseInt(form.group(1)), period, text);
  }
}
