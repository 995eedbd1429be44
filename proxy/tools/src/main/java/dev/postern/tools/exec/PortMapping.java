package dev.postern.tools.exec;

import dev.postern.core.net.Authority;
import dev.postern.core.refusal.Refused;

/** A port in the sandbox, and what it is joined to. Parsing throws with a message for the user. */
public sealed interface PortMapping {
  /** The port in the sandbox. */
  int inside();

  /** Connections to {@code outside} on the host's loopback reach the command's server. */
  record Published(int outside, int inside) implements PortMapping {
    public static Published parse(String text) {
      int colon = text.indexOf(':');
      int inside = insidePort(text.substring(colon + 1), "PORT or HOSTPORT:PORT, as in 3000");
      return new Published(
          colon < 0 ? inside : port(text.substring(0, colon), "HOSTPORT:PORT, as in 8080:3000"),
          inside);
    }
  }

  /** The command's connections to {@code inside} become tunnels to {@code target}. */
  record Forwarded(int inside, Authority target) implements PortMapping {
    private static final String FORM = "PORT:HOST:PORT, as in 5432:db.example.com:5432";

    public static Forwarded parse(String text) {
      String[] parts = text.split(":", 2);
      if (parts.length < 2) {
        throw new IllegalArgumentException("write " + FORM);
      }
      try {
        return new Forwarded(insidePort(parts[0], FORM), Authority.parse(parts[1], 0));
      } catch (Refused malformed) {
        throw new IllegalArgumentException("write " + FORM + ". " + malformed.detail(), malformed);
      }
    }
  }

  private static int insidePort(String text, String form) {
    int port = port(text, form);
    if (port < 1024) {
      throw new IllegalArgumentException("nothing in the sandbox can listen below port 1024");
    }
    return port;
  }

  private static int port(String text, String form) {
    int port = text.matches("[0-9]{1,5}") ? Integer.parseInt(text) : 0;
    if (port < 1 || port > 65_535) {
      throw new IllegalArgumentException("write " + form + ", with ports from 1 to 65535");
    }
    return port;
  }
}
