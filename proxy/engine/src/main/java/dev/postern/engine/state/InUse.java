package dev.postern.engine.state;

import dev.postern.core.refusal.Misconfigured;

/** Another running Postern has claimed a state folder or a log. */
public final class InUse extends Misconfigured {
  private static final long serialVersionUID = 1L;

  public InUse(String message) {
    super(message);
  }
}
