package dev.postern.core.net;

import dev.postern.core.refusal.Refused;
import java.net.InetAddress;

/** A range of addresses of one family. */
public record Cidr(InetAddress network, int prefixLength) {
  public Cidr {
    if (prefixLength < 0 || prefixLength > network.getAddress().length * 8) {
      throw new IllegalArgumentException("prefix length " + prefixLength);
    }
  }

  /** Reads {@code address/length}, or a lone address as a range of one. */
  public static Cidr parse(String text) throws Refused {
    int slash = text.indexOf('/');
    InetAddress address = IpLiteral.parse(slash < 0 ? text : text.substring(0, slash));
    if (address == null) {
      throw Refused.badRequest("A range is an IP address and a prefix length, as in 10.20.0.0/16.");
    }
    byte[] bytes = address.getAddress();
    if (bytes.length == 4 && text.indexOf(':') >= 0) {
      throw Refused.badRequest("Write an IPv4-mapped range as plain IPv4.");
    }
    int bits = bytes.length * 8;
    int length = slash < 0 ? bits : Digits.decimal(text, slash + 1, text.length());
    if (length < 0 || length > bits) {
      throw Refused.badRequest("The prefix length must be from 0 to " + bits + ".");
    }
    for (int bit = length; bit < bits; bit++) {
      bytes[bit / 8] &= (byte) ~(0x80 >> (bit % 8));
    }
    Cidr range = new Cidr(IpLiteral.of(bytes), length);
    // 10.1.2.3/8 may mean one host or sixteen million: do not guess.
    if (!range.network.equals(address)) {
      throw Refused.badRequest(
          "The address has bits beyond its prefix; write "
              + range
              + " or "
              + new Cidr(address, bits)
              + ".");
    }
    return range;
  }

  /** An IPv4-mapped address counts as IPv4. For NAT64, call {@link AddressClass#unwrap} first. */
  public boolean contains(InetAddress address) {
    byte[] bytes = address.getAddress();
    return containsBytes(bytes.length == 4 ? bytes : IpLiteral.of(bytes).getAddress());
  }

  public boolean covers(Cidr other) {
    return prefixLength <= other.prefixLength && contains(other.network);
  }

  public boolean overlaps(Cidr other) {
    return covers(other) || other.covers(this);
  }

  boolean containsBytes(byte[] address) {
    byte[] own = network.getAddress();
    if (own.length != address.length) {
      return false;
    }
    int whole = prefixLength / 8;
    for (int i = 0; i < whole; i++) {
      if (own[i] != address[i]) {
        return false;
      }
    }
    int rest = prefixLength % 8;
    return rest == 0 || ((own[whole] ^ address[whole]) & 0xff) >> (8 - rest) == 0;
  }

  @Override
  public String toString() {
    return IpLiteral.format(network) + "/" + prefixLength;
  }
}
