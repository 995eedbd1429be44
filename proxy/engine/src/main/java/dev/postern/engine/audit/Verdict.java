package dev.postern.engine.audit;

import java.util.Locale;

/** The {@code decision} of a record. */
public enum Verdict {
  ALLOW,
  DENY,
  WOULD_DENY,
  ERROR;

  private final String code = name().toLowerCase(Locale.ROOT);

  /** The name in records and metric labels. */
  public String code() {
    return code;
  }
}
