package dev.postern.control.live;

import org.jspecify.annotations.Nullable;

/**
 * Who makes a change.
 *
 * @param name as the proxy knows the caller: a user of the socket, or the holder of the token
 * @param onBehalfOf whom the caller says that it acts for. Nothing checks that
 */
public record Actor(String name, @Nullable String onBehalfOf) {
  public static final Actor CLOCK = new Actor("clock", null);
  public static final Actor CONFIG = new Actor("config", null);

  @Override
  public String toString() {
    return onBehalfOf == null ? name : name + " for " + onBehalfOf;
  }
}
