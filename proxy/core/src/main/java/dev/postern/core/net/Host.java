package dev.postern.core.net;

import dev.postern.core.refusal.Refused;
import java.net.InetAddress;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A DNS name (lower case, punycode, no trailing dot) or an IP literal, in its one spelling. */
public final class Host {
  private static final int MAX_NAME = 253;
  private static final int MAX_LABEL = 63;

  private final String name;
  private final @Nullable InetAddress address;

  private Host(String name, @Nullable InetAddress address) {
    this.name = name;
    this.address = address;
  }

  /** Takes IPv6 with or without brackets. The refusal never repeats the input. */
  public static Host parse(String text) throws Refused {
    if (text.length() > MAX_NAME + 1) {
      throw malformed("is too long");
    }
    if (text.indexOf(':') >= 0) {
      boolean bracketed = text.startsWith("[") && text.endsWith("]");
      return literal(
          bracketed ? text.substring(1, text.length() - 1) : text, "is not a valid IPv6 address");
    }
    String name = InternationalName.toAscii(text).toLowerCase(Locale.ROOT);
    if (name.endsWith(".")) {
      name = name.substring(0, name.length() - 1);
    }
    checkLabels(name);
    if (endsInNumber(name)) {
      return literal(text, "looks like an IPv4 address, but is not four plain decimal numbers");
    }
    return new Host(name, null);
  }

  /**
   * For a name from the wire. No protocol gives a charset for one, so the origin could read other
   * bytes as another host than the one that was judged.
   */
  public static String requireAscii(String sent) throws Refused {
    if (!isAscii(sent)) {
      throw InternationalName.malformed("must be ASCII");
    }
    return sent;
  }

  public static boolean isAscii(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (text.charAt(i) >= 0x80) {
        return false;
      }
    }
    return true;
  }

  /** Non-null for an IP literal. */
  public @Nullable InetAddress address() {
    return address;
  }

  /** The canonical text, without brackets. */
  public String name() {
    return name;
  }

  private static Host literal(String text, String otherwise) throws Refused {
    InetAddress address = IpLiteral.parse(text);
    if (address == null) {
      throw malformed(otherwise);
    }
    return new Host(IpLiteral.format(address), address);
  }

  private static void checkLabels(String name) throws Refused {
    if (name.isEmpty() || name.length() > MAX_NAME) {
      throw malformed(name.isEmpty() ? "is empty" : "is too long");
    }
    int start = 0;
    for (int i = 0; i <= name.length(); i++) {
      char c = i == name.length() ? '.' : name.charAt(i);
      if (c == '.') {
        if (i == start || i - start > MAX_LABEL) {
          throw malformed("has a label that is empty or longer than 63 characters");
        }
        start = i + 1;
      } else if (!((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_')) {
        throw malformed("may hold only letters, digits, hyphens, underscores and dots");
      }
    }
  }

  /** Resolvers read such a name as an address: 127.1, 0x7f000001, 2130706433. */
  private static boolean endsInNumber(String name) {
    int start = name.lastIndexOf('.') + 1;
    boolean hex = name.startsWith("0x", start);
    for (int i = hex ? start + 2 : start; i < name.length(); i++) {
      if (Character.digit(name.charAt(i), hex ? 16 : 10) < 0) {
        return false;
      }
    }
    return true;
  }

  private static Refused malformed(String problem) {
    return Refused.badRequest("The host " + problem + ".");
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Host host && name.equals(host.name);
  }

  @Override
  public int hashCode() {
    return name.hashCode();
  }

  /** As in a URL: IPv6 in brackets. */
  @Override
  public String toString() {
    return address != null && name.indexOf(':') >= 0 ? "[" + name + "]" : name;
  }
}
