package dev.postern.core.net;

import dev.postern.core.refusal.Refused;

/** A host and a port from 1 to 65535. */
public record Authority(Host host, int port) {
  public Authority {
    if (port < 1 || port > 65_535) {
      throw new IllegalArgumentException("port " + port);
    }
  }

  /**
   * Reads {@code host}, {@code host:port} or {@code [v6]:port}.
   *
   * @param defaultPort 0 if the text must have a port
   */
  public static Authority parse(String text, int defaultPort) throws Refused {
    if (text.indexOf('@') >= 0) {
      throw Refused.badRequest("A user name before the host is not accepted.");
    }
    int colon = text.indexOf(':', text.startsWith("[") ? Math.max(0, text.indexOf(']')) : 0);
    if (colon < 0) {
      Host host = Host.parse(text);
      if (defaultPort == 0) {
        throw Refused.badRequest("The host needs a port, as in example.com:443.");
      }
      return new Authority(host, defaultPort);
    }
    if (text.indexOf(':', colon + 1) >= 0) {
      throw Refused.badRequest("The host has too many colons; an IPv6 address needs brackets.");
    }
    int port = Digits.decimal(text, colon + 1, text.length());
    if (port < 1 || port > 65_535) {
      throw Refused.badRequest("The port must be a number from 1 to 65535.");
    }
    return new Authority(Host.parse(text.substring(0, colon)), port);
  }

  @Override
  public String toString() {
    return host + ":" + port;
  }
}
