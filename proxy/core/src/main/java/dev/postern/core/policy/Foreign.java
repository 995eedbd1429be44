package dev.postern.core.policy;

import dev.postern.core.refusal.Refused;
import java.util.Locale;

/** What is done about a credential that the client brings, from the laxest to the strictest. */
public enum Foreign {
  KEEP,
  STRIP,
  DENY;

  static Foreign parse(String text) throws Refused {
    for (Foreign choice : values()) {
      if (choice.text().equalsIgnoreCase(text)) {
        return choice;
      }
    }
    throw Refused.badRequest("Write strip, deny or keep.");
  }

  public String text() {
    return name().toLowerCase(Locale.ROOT);
  }
}
