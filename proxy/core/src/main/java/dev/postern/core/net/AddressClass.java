package dev.postern.core.net;

import dev.postern.core.refusal.Refused;
import java.net.InetAddress;
import java.util.Arrays;

/** How far an address may be reached. */
public enum AddressClass {
  PUBLIC,
  /** Special-purpose space, loopback included. A rule's {@code private} ranges open it. */
  PRIVATE,
  /** Link-local, cloud metadata, unspecified, multicast and IPv4 tunnels. Nothing opens these. */
  FORBIDDEN;

  private static final Cidr[] METADATA =
      ranges(
          "169.254.0.0/16",
          "168.63.129.16",
          "100.100.100.200",
          "192.0.0.192",
          "fe80::/10",
          "fd00:ec2::254",
          "fd00:ec2::23",
          "fd20:ce::254");

  private static final Cidr[] UNUSABLE =
      ranges(
          "0.0.0.0/8",
          "224.0.0.0/4",
          "255.255.255.255",
          "::",
          "ff00::/8",
          // Teredo and 6to4 deliver to an IPv4 address of the sender's choosing.
          "2001::/32",
          "2002::/16");

  /** The rest of IANA's special-purpose registries; for IPv6, the part inside 2000::/3. */
  private static final Cidr[] SPECIAL =
      ranges(
          "10.0.0.0/8",
          "100.64.0.0/10",
          "127.0.0.0/8",
          "172.16.0.0/12",
          "192.0.0.0/24",
          "192.0.2.0/24",
          "192.31.196.0/24",
          "192.52.193.0/24",
          "192.88.99.0/24",
          "192.168.0.0/16",
          "192.175.48.0/24",
          "198.18.0.0/15",
          "198.51.100.0/24",
          "203.0.113.0/24",
          "240.0.0.0/4",
          "2001::/23",
          "2001:db8::/32",
          "2620:4f:8000::/48",
          "3fff::/20");

  private static final Cidr[] NAT64 = ranges("64:ff9b::/96");

  /** Local NAT64, IPv4-compatible and IPv4-translated: a gateway may use the last four bytes. */
  private static final Cidr[] MAY_CARRY_IPV4 = ranges("64:ff9b:1::/48", "::/96", "::ffff:0:0:0/96");

  public static AddressClass of(InetAddress address) {
    byte[] bytes = unwrap(address).getAddress();
    if (within(METADATA, bytes)
        || within(UNUSABLE, bytes)
        || (within(MAY_CARRY_IPV4, bytes) && within(METADATA, lastFour(bytes)))) {
      return FORBIDDEN;
    }
    boolean globalUnicast = bytes.length == 4 || (bytes[0] & 0xe0) == 0x20;
    return globalUnicast && !within(SPECIAL, bytes) ? PUBLIC : PRIVATE;
  }

  /** The IPv4 address inside a mapped or NAT64 address; any other address as it is. */
  public static InetAddress unwrap(InetAddress address) {
    byte[] bytes = address.getAddress();
    if (bytes.length == 4) {
      return address;
    }
    return IpLiteral.of(within(NAT64, bytes) ? lastFour(bytes) : bytes);
  }

  /** Whether the address is link-local, or that of a cloud's metadata service. */
  public static boolean isMetadata(InetAddress address) {
    return within(METADATA, unwrap(address).getAddress());
  }

  /** Whether the range lies wholly in one that nothing opens. */
  public static boolean forbidsAll(Cidr range) {
    boolean nat64 = NAT64[0].covers(range);
    Cidr plain = nat64 ? new Cidr(unwrap(range.network()), range.prefixLength() - 96) : range;
    return Arrays.stream(METADATA).anyMatch(closed -> closed.covers(plain))
        || Arrays.stream(UNUSABLE).anyMatch(closed -> closed.covers(plain));
  }

  private static byte[] lastFour(byte[] bytes) {
    return Arrays.copyOfRange(bytes, 12, 16);
  }

  private static boolean within(Cidr[] ranges, byte[] address) {
    for (Cidr range : ranges) {
      if (range.containsBytes(address)) {
        return true;
      }
    }
    return false;
  }

  private static Cidr[] ranges(String... texts) {
    Cidr[] ranges = new Cidr[texts.length];
    for (int i = 0; i < texts.length; i++) {
      try {
        ranges[i] = Cidr.parse(texts[i]);
      } catch (Refused e) {
        throw new IllegalArgumentException(texts[i], e);
      }
    }
    return ranges;
  }
}
