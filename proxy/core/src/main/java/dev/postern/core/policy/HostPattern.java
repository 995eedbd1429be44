package dev.postern.core.policy;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.refusal.Refused;

/**
 * The {@code host} of a rule.
 *
 * @param wildcard stands for every name below {@code host}, and not for {@code host} itself
 * @param port 0 if none was written
 */
public record HostPattern(Host host, boolean wildcard, int port) {
  public static HostPattern parse(String text) throws Refused {
    if (text.contains("/")) {
      throw Refused.badRequest(
          "Write the host alone: no scheme or range, and paths under \"paths\".");
    }
    boolean wildcard = text.startsWith("*.");
    String rest = wildcard ? text.substring(2) : text;
    if (rest.contains("*") || rest.startsWith(".")) {
      throw Refused.badRequest(
          "A wildcard is a whole first label before a name, as in \"*.example.com\".");
    }
    HostPattern pattern;
    int colon = rest.lastIndexOf(':');
    if (colon > rest.lastIndexOf(']')) {
      Authority authority = Authority.parse(rest, 0);
      pattern = new HostPattern(authority.host(), wildcard, authority.port());
    } else {
      pattern = new HostPattern(Host.parse(rest), wildcard, 0);
    }
    if (wildcard && pattern.host.address() != null) {
      throw Refused.badRequest("An IP address takes no wildcard.");
    }
    return pattern;
  }

  /** Whether it names the host, on any port. */
  public boolean names(Host other) {
    return wildcard
        ? other.address() == null && other.name().endsWith("." + host.name())
        : host.equals(other);
  }

  /** Whether an allow rule with this pattern takes in all that one with the other does. */
  public boolean covers(HostPattern other) {
    boolean ports = port == other.port || (port == 0 && (other.port == 443 || other.port == 80));
    boolean below = other.host.address() == null && other.host.name().endsWith("." + host.name());
    return ports
        && ((wildcard && below) || (wildcard == other.wildcard && host.equals(other.host)));
  }

  /** False only if no name is in both, whatever the ports. */
  boolean mayOverlap(HostPattern other) {
    return host.equals(other.host)
        || (wildcard && other.host.name().endsWith(host.name()))
        || (other.wildcard && host.name().endsWith(other.host.name()));
  }

  @Override
  public String toString() {
    return (wildcard ? "*." : "") + host + (port == 0 ? "" : ":" + port);
  }
}
