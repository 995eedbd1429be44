package dev.postern.app.config;

import dev.postern.core.net.IpLiteral;
import dev.postern.core.refusal.Refused;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** Reads {@code ADDRESS:PORT} without asking DNS. */
public final class SocketAddresses {
  private SocketAddresses() {}

  /** Port 0 stands for any free port. */
  public static InetSocketAddress listener(String text) throws Refused {
    int colon = text.lastIndexOf(':');
    String host = text.substring(0, Math.max(0, colon));
    String port = text.substring(colon + 1);
    boolean bracketed = host.startsWith("[") && host.endsWith("]");
    String literal = bracketed ? host.substring(1, host.length() - 1) : host;
    InetAddress address = IpLiteral.parse(literal.equals("localhost") ? "127.0.0.1" : literal);
    if (address == null || bracketed != literal.contains(":")) {
      throw Refused.badRequest(
          "write an IP address and a port, as in 127.0.0.1:3128 or \"[::1]:3128\"");
    }
    if (!port.matches("[0-9]{1,5}") || Integer.parseInt(port) > 65_535) {
      throw Refused.badRequest("the port must be a number up to 65535");
    }
    return new InetSocketAddress(address, Integer.parseInt(port));
  }

  static InetSocketAddress dnsServer(String text) throws Refused {
    InetAddress alone = IpLiteral.parse(text);
    InetSocketAddress server = alone != null ? new InetSocketAddress(alone, 53) : listener(text);
    if (server.getPort() == 0) {
      throw Refused.badRequest("a server's port cannot be 0");
    }
    return server;
  }

  static InetAddress address(String text) throws Refused {
    InetAddress address = IpLiteral.parse(text);
    if (address == null) {
      throw Refused.badRequest("write an IP address, with no port");
    }
    return address;
  }
}
